//! `openssl ts` as the authority, and as a second verifier.

use std::sync::Arc;

use axum::http::HeaderMap;
use scoreproof_ledger::tlog::{Authorities, TimestampError};

use crate::lab::{mock, mock_with_headers, tool};
use crate::support::{User, any_file_holds};

const CONFIG: &str = "[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
default_policy = 1.2.3.4
digests = sha256
accuracy = secs:1, millisecs:500
clock_precision_digits = 3
ordering = yes
tsa_name = yes
ess_cert_id_alg = sha256
";

fn openssl(user: &User, arguments: &str) -> crate::support::Output {
    tool(user, "openssl", &arguments.split(' ').collect::<Vec<_>>())
}

/// A root, and under it an authority's certificate, in `root.pem` and `tsa.pem`.
fn authority(key: &str, digest: &str) -> User {
    let folder = User::new();
    folder.write("tsa.cnf", format!("{CONFIG}signer_digest = {digest}\n"));
    let new = format!("req -x509 -nodes -days 2 -{digest} -newkey {key}");
    openssl(&folder, &format!("{new} -subj /CN=root -keyout root.key -out root.pem")).exits(0);
    let usage = "-addext basicConstraints=CA:FALSE -addext extendedKeyUsage=critical,timeStamping";
    openssl(
        &folder,
        &format!("{new} -subj /CN=clock -keyout tsa.key -out tsa.pem -CA root.pem -CAkey root.key {usage}"),
    )
    .exits(0);
    folder
}

fn trusting(authority: &User, file: &str) -> Authorities {
    let mut authorities = Authorities::default();
    authorities.add(&std::fs::read(authority.path(file)).unwrap()).unwrap();
    authorities
}

#[test]
#[ignore = "needs openssl"]
fn openssl_stamps_our_requests_and_accepts_what_we_keep() {
    // The last is FreeTSA's kind.
    for (key, digest) in [
        ("rsa:2048", "sha512"),
        ("ec -pkeyopt ec_paramgen_curve:P-256", "sha256"),
        ("ec -pkeyopt ec_paramgen_curve:P-384", "sha512"),
    ] {
        let (user, tsa) = (User::new(), Arc::new(authority(key, digest)));
        let serving = tsa.clone();
        let url = mock(move |request| {
            serving.write("request", request);
            openssl(&serving, "ts -reply -config tsa.cnf -queryfile request -out reply").exits(0);
            (200, std::fs::read(serving.path("reply")).unwrap())
        });
        user.run(&["init"]).exits(0);
        user.run(&["witness", "add-authority", &url]).exits(0).says("signed 1 of 1");
        let stream = user.recorded("{}");
        user.run(&["witness", "list"]).says("signed 3 of 3");

        for file in ["root.pem", "tsa.pem"] {
            let attested = user.attested(&trusting(&tsa, file));
            let (times, stream) = (&attested.times, attested.streams[&stream]);
            assert_eq!((times.len(), times[2].by.as_str()), (3, "CN=clock"));
            assert_eq!((stream.opened_by, stream.sealed_by), (Some(times[1].time), Some(times[2].time)));
            assert!(!stream.witnessed && !stream.preregistered);
        }
        let namesake = user.attested(&trusting(&authority(key, digest), "root.pem"));
        assert_eq!((namesake.times.len(), namesake.unchecked), (0, 3));

        let kept = user.reader().attestations().unwrap().pop().unwrap();
        let (note, reply, trusted) =
            (kept.checkpoint.to_string(), kept.timestamp.unwrap().0, trusting(&tsa, "root.pem"));
        tsa.write("kept.tsr", &reply);
        tsa.write("checkpoint", std::fs::read(user.path(".scoreproof/checkpoint")).unwrap());
        openssl(&tsa, "ts -verify -data checkpoint -in kept.tsr -CAfile root.pem")
            .exits(0)
            .says("Verification: OK");

        let stated = trusted.verify(&reply, note.as_bytes()).unwrap();
        assert_eq!(trusted.verify(&reply, b"another"), Err(TimestampError::OtherData));
        let forged = [&reply[..reply.len() - 1], &[!reply[reply.len() - 1]]].concat();
        assert_eq!(trusted.verify(&forged, note.as_bytes()), Err(TimestampError::BadSignature));
        for place in 0..reply.len() {
            let mut changed = reply.clone();
            changed[place] ^= 1;
            assert!(
                trusted.verify(&changed, note.as_bytes()).map_or(true, |said| said == stated),
                "byte {place}"
            );
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_signature_of_an_unknown_kind_is_not_called_bad() {
    for (curve, digest) in [("P-521", "sha512"), ("P-256", "sha512")] {
        let tsa = authority(&format!("ec -pkeyopt ec_paramgen_curve:{curve}"), digest);
        tsa.write("data", "data");
        openssl(&tsa, "ts -query -data data -sha256 -cert -out request").exits(0);
        openssl(&tsa, "ts -reply -config tsa.cnf -queryfile request -out reply").exits(0);
        let reply = std::fs::read(tsa.path("reply")).unwrap();
        assert_eq!(trusting(&tsa, "root.pem").verify(&reply, b"data"), Err(TimestampError::Unsupported));
    }
}

#[test]
fn an_authority_that_refuses_or_talks_nonsense_stops_nothing() {
    let rejection = vec![0x30, 5, 0x30, 3, 2, 1, 2];
    for (reply, warning) in
        [(rejection, "refused the request, with status 2"), (b"<html>".into(), "not an RFC 3161 reply")]
    {
        let user = User::new();
        user.run(&["init"]).exits(0);
        let url = mock(move |_| (200, reply.clone()));
        user.run(&["witness", "add-authority", &url]).exits(3).says(warning);
        user.record("{}").exits(0).says(warning);
        assert!(user.reader().attestations().unwrap().is_empty());
    }
}

#[test]
fn a_password_in_a_url_is_sent_but_neither_shown_nor_kept_in_the_ledger() {
    let user = User::new();
    user.run(&["init"]).exits(0);
    let logged_in = |headers: HeaderMap| {
        headers.get("authorization").is_some_and(|login| login == "Basic bGFiOnNlY3JldA==")
    };
    let url = mock_with_headers(move |headers, _| (if logged_in(headers) { 503 } else { 401 }, Vec::new()));
    let url = url.replace("//", "//lab:secret@");
    for arguments in [&["witness", "add-authority", &url][..], &["witness", "sync"]] {
        let output = user.run(&[arguments, &["--json"]].concat()).exits(3).says("status 503");
        assert!(!output.to_string().contains("secret"), "{output}");
    }
    assert!(!any_file_holds(&user.path(".scoreproof"), "secret"));
    assert!(!user.run(&["witness", "remove", &url]).exits(0).stdout.contains("secret"));
}
