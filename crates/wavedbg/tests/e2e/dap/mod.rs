//! The Debug Adapter Protocol.

use crate::mi::drive_kernel;
use crate::wavedbg;

#[test]
fn vs_codes_client_debugs_a_kernel() {
    drive_kernel("node", &["dap_session.js", "direct"]);
}

#[test]
fn bad_messages_are_answered_and_the_session_goes_on() {
    let bodies = [
        "not json",
        r#"{"seq":1,"command":"nonsense"}"#,
        r#"{"seq":2,"command":"variables","arguments":{"variablesReference":9}}"#,
        r#"{"seq":3,"command":"launch","arguments":{"program":7}}"#,
        r#"{"seq":4,"command":"evaluate","arguments":{"expression":"6*7"}}"#,
    ];
    let framed = bodies.map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    let done = wavedbg()
        .args(&["-nx", "-q", "-i=dap"])
        .input(&(framed.concat() + "Content-Length: 99999999999\r\n\r\n"))
        .finish();
    done.assert_prints(&[
        "Ignoring a message that is no request",
        "Unknown request: nonsense",
        "Reference 9 is unknown",
        "invalid type: integer `7`",
        r#""result":"42""#,
        "a message needs a Content-Length of at most",
    ]);
    assert_eq!(done.status, 1);
}
