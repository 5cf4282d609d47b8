//! Flags, variables and the config file.

use crate::harness::{Workdir, assert_says, json_lines, stdout};

const EXAMPLE: &str = include_str!("../../config/linkcast.toml");

fn dir() -> Workdir {
    let dir = Workdir::new();
    dir.write("log", dir.succeeds("generate --events 300"));
    dir
}

#[test]
fn the_example_config_holds_the_defaults_and_every_setting_of_run() {
    let dir = dir();
    assert_eq!(dir.write("toml", EXAMPLE).replay("log --config toml"), dir.replay("log"));
    let help = dir.succeeds("run --help");
    let flags = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next());
    for flag in flags.filter(|flag| !["json", "csv", "config"].contains(flag)) {
        assert_says(EXAMPLE, &format!("{flag} = "));
    }
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let dir = dir();
    dir.write("toml", "top = 3\njson = true\n");
    let top = |flags, variables: &[(&str, &str)]| {
        let mut command = dir.command(&format!("replay log {flags}"));
        command.env("LINKCAST_CONFIG", "toml").env("LINKCAST_PORT", "tcp://127.0.0.1:1");
        let records = json_lines(&stdout(command.envs(variables.iter().copied())));
        records[0]["pairs"].as_array().unwrap().len()
    };
    assert_eq!(top("", &[]), 3);
    assert_eq!(top("", &[("LINKCAST_TOP", "4")]), 4);
    assert_eq!(top("--top 5", &[("LINKCAST_TOP", "4")]), 5);
}

#[test]
fn a_wrong_call_ends_with_status_2_and_names_the_setting() {
    let dir = dir();
    for (flags, message) in [
        ("--top 0", "--top must be"),
        ("--judge 2", "--judge must be"),
        ("--every 0", "--every"),
        ("--boost ra+xx", "\"xx\" is not a measure"),
        ("--config absent", "absent"),
    ] {
        assert_says(&dir.fails(2, &format!("replay log {flags}")), message);
    }
    for (toml, message) in [
        ("tpo = 3", "toml: unknown setting \"tpo\""),
        ("keep = 'soon'", "toml: keep: invalid value \"soon\""),
        ("\ntop = ", "toml: line 2"),
    ] {
        assert_says(&dir.write("toml", toml).fails(2, "replay log --config toml"), message);
    }
}

#[test]
fn kafka_properties_reach_librdkafka_and_their_values_stay_out_of_errors() {
    let dir = dir();
    for (toml, status, message) in [
        ("[kafka]\nsasl.passwrod = 'hunter2'", 1, "sasl.passwrod"),
        ("[kafka]\nsasl.password = hunter2", 2, "line 2"),
    ] {
        let error = dir.write("toml", toml).fails(status, "publish log --config toml");
        assert_says(&error, message);
        assert!(!error.contains("hunter2"), "{error}");
    }
}
