//! Any bytes are refused, or are a checkpoint that an engine can go on from.
#![no_main]

use linkcast::checkpoint::Checkpoint;
use linkcast::generate::Network;
use linkcast::{Engine, Settings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a right checksum, or the fuzzer would never get past it.
    let sealed = &bytes[..bytes.len().saturating_sub(4)];
    let file = [sealed, &crc32fast::hash(sealed).to_le_bytes()].concat();
    if let Ok((checkpoint, _)) = Checkpoint::from_bytes(&file) {
        serde_json::to_vec(&checkpoint.snapshot.to_events().collect::<Vec<_>>()).unwrap();
        let mut settings = Settings::default();
        (settings.top, settings.keep) = (5, checkpoint.origin.keep);
        settings.cool_down = checkpoint.origin.cool_down;
        let Ok(mut engine) = Engine::restore(settings, checkpoint.snapshot) else { return };
        engine.cycle();
        engine.apply(&Network::new(0, 0.2).take(20).collect::<Vec<_>>()).unwrap();
        serde_json::to_vec(&engine.cycle_and_boost()).unwrap();
        let again = Checkpoint { snapshot: engine.snapshot(), ..Checkpoint::default() };
        Checkpoint::from_bytes(&again.to_bytes()).unwrap();
    }
});
