//! Any bytes are an event or a rejection, and an event survives being written and read again.
#![no_main]

use linkcast::input::Decoder;
use linkcast::{Engine, Settings, Time};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let decoder = Decoder { time_unit: None, clock: Time::from_seconds(1_800_000_000) };
    if let Ok(event) = decoder.decode(bytes, None) {
        assert_eq!(decoder.decode(&serde_json::to_vec(&event).unwrap(), None).as_ref(), Ok(&event));
        Engine::new(Settings::default()).unwrap().apply([&event]);
    }
});
