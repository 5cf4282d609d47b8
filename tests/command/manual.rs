//! The manual's commands and links work.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Workdir, stdout};
use crate::real::Real;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The contents of the code blocks in this `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A shell in `dir` that has the command and the examples, and stops at the first failure.
fn shell(dir: &Workdir, script: &str) -> Command {
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), dir.path("examples")).unwrap();
    let folder = Path::new(env!("CARGO_BIN_EXE_linkcast")).parent().unwrap().display();
    let script = format!("PATH={folder}:$PATH; trap 'jobs -p | xargs -r kill' EXIT\n{script}");
    let mut shell = Command::new("bash");
    shell.args(["-e", "-o", "pipefail", "-c", &script]).current_dir(dir.0.path());
    shell
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let example = blocks(include_str!("../../README.md"), "console")[0];
    let (command, output) = example.trim_start_matches("$ ").split_once('\n').unwrap();
    assert_eq!(stdout(&mut shell(&Workdir::new(), command)), output);
}

#[test]
#[ignore = "needs a broker, curl and jq"]
fn the_tutorials_commands_print_what_it_shows() {
    let (tutorial, Real { brokers, topic, dir }) =
        (include_str!("../../docs/tutorial.md"), Real::new());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut shell =
        shell(&dir, &blocks(tutorial, "sh").concat().replace("127.0.0.1:9464", &address));
    shell.env("LINKCAST_BROKERS", brokers).env("LINKCAST_LISTEN", address);
    shell.env("LINKCAST_TOPIC", &topic).env("LINKCAST_GROUP", &topic);
    assert_eq!(stdout(&mut shell).replace(&topic, "edges"), blocks(tutorial, "text").concat());
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let entries = |folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    let files = ["", "docs", "docs/how-to", "docs/reference"].into_iter().flat_map(entries);
    let pages: Vec<PathBuf> = files.map(|it| it.unwrap().path()).collect();
    let mut checked = 0;
    for page in pages.iter().filter(|it| it.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let is_found = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(is_found, "{}: {link}", page.display());
            checked += 1;
        }
    }
    assert!(checked > 200, "{checked}");
}

/// As GitHub makes them of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    fs::read_to_string(page).unwrap().lines().filter(|it| it.starts_with('#')).map(anchor).collect()
}
