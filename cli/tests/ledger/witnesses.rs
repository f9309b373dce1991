use std::net::TcpListener;

use scoreproof_ledger::tlog::merkle::encode_hash;
use scoreproof_ledger::tlog::{Authorities, Checkpoint, SignedCheckpoint};
use scoreproof_ledger::{SecretKey, Sha256, layout};

use crate::lab::mock;
use crate::support::User;

fn operator() -> User {
    let user = User::new();
    user.run(&["init"]).exits(0);
    user
}

#[test]
fn a_second_lab_cosigns_each_opening_and_seal() {
    let (user, lab) = (operator(), User::new());
    let before = user.recorded("{}");
    let witness = lab.serve("lab-b.example", &user.policy());
    user.add(&witness).exits(0).says("signed 3 of 3 entries");
    let after = user.recorded("{}");
    assert!(user.policy().ends_with("group witnesses 1 lab-b.example\nquorum witnesses\n"));
    let attested = user.attested(&Authorities::default());
    let state = |stream| (attested.streams[stream].witnessed, attested.streams[stream].preregistered);
    assert_eq!((state(&before), state(&after), attested.quorum_met), ((true, false), (true, true), true));
    assert_eq!(user.verified()["status"], "verified");

    user.run(&["witness", "list"]).exits(0).says("signed 5 of 5 entries");
    user.run(&["key", "policy", "--quorum", "2"]).exits(2).says("1 witnesses");
    user.run(&["witness", "remove", "nobody"]).exits(2).says("witness list");
    user.run(&["witness", "remove", "lab-b.example"]).exits(0);
    user.run(&["witness", "sync"]).exits(2).says("has no witness");
    user.run(&["witness", "add", &witness.url, &witness.key]).exits(2).says("the key first");
    lab.run(&["witness", "serve", "--name", "x", "--policy", "logs.policy"]).exits(2).says("another witness");
}

#[test]
fn a_witness_that_is_down_hangs_or_lies_stops_nothing() {
    let (user, lab) = (operator(), User::new());
    let witness = lab.serve("lab-b.example", &user.policy());
    user.add(&witness).exits(0);
    let (key, url) = (witness.key.clone(), witness.url.clone());
    let other_note = user.reader().attestations().unwrap()[0].checkpoint.note.signatures[1].to_string();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut current = url;
    for (url, warning) in [
        (format!("http://{}", silent.local_addr().unwrap()), "no answer within 3 s"),
        (mock(|_| (500, Vec::new())), "status 500"),
        (mock(|_| (200, vec![b'x'; 1 << 20])), "past the limit"),
        (mock(move |_| (200, other_note.clone().into())), "does not hold"),
        ("unsupported://".into(), "no answer"),
    ] {
        let settings = user.path(".scoreproof").join(layout::WITNESSES);
        std::fs::write(&settings, std::fs::read_to_string(&settings).unwrap().replace(&current, &url))
            .unwrap();
        let output = user.record("{}").exits(0).says(warning);
        assert_eq!(output.stderr.matches("warning:").count(), 1, "{output}");
        current = url;
    }
    assert!(!user.attested(&Authorities::default()).quorum_met);
    user.run(&["witness", "sync"]).exits(3);
    user.run(&["export", "--out", "evidence.zip"]).exits(0).says("lab-b.example has not signed the latest");

    user.run(&["witness", "add", &key, &witness.url]).exits(0);
    let attested = user.attested(&Authorities::default());
    assert!(
        attested.quorum_met
            && attested.streams.values().all(|stream| stream.witnessed && !stream.preregistered)
    );
}

#[test]
fn a_witness_names_a_rollback_and_a_fork_even_after_a_restart() {
    let (user, lab) = (operator(), User::new());
    let witness = lab.serve("lab-b.example", &user.policy());
    let backup = user.copy();
    user.recorded("{}");
    user.add(&witness).exits(0);
    drop(witness);
    let witness = lab.serve("lab-b.example", &user.policy());
    backup.add(&witness).exits(1).says("rollback: it has cosigned 3 entries");
    for _ in 0..2 {
        backup.record("{}").exits(0).says("fork: the 3 entries");
        backup.run(&["witness", "sync"]).exits(1).says("fork: the 3 entries");
    }
    assert!(backup.reader().attestations().unwrap().is_empty());
    operator().add(&witness).exits(3).says("does not know this ledger");
}

#[test]
fn a_witness_follows_a_rotation_and_then_shuts_out_the_old_key() {
    let (user, lab) = (operator(), User::new());
    let witness = lab.serve("lab-b.example", &user.policy());
    user.add(&witness).exits(0);
    let thief = user.copy();
    let retired = user.json(&["key", "rotate"])["retired_file"].as_str().unwrap().to_owned();
    user.run(&["witness", "list"]).says("signed 2 of 2");
    thief.record("{}").says("fork");

    std::fs::remove_file(retired).unwrap();
    user.record("{}").exits(0).says("does not accept this ledger's key");
    drop(witness);
    let witness = lab.serve("lab-b.example", &user.policy());
    user.add(&witness).exits(0);
    thief.add(&witness).exits(3).says("does not accept this ledger's key");
    assert_eq!(user.verified()["status"], "verified");
}

#[test]
fn the_server_answers_as_the_protocol_says() {
    let (user, lab) = (operator(), User::new());
    user.recorded("{}");
    let (witness, reader, key) =
        (lab.serve("w", &user.policy()), user.reader(), user.ledger().key().unwrap());
    let (origin, tree, client) = (
        reader.catalog().origin(),
        reader.catalog().tree(),
        scoreproof_runner::http::builder().build().unwrap(),
    );
    let note = |origin: &str, size, root, key| {
        SignedCheckpoint::sign(Checkpoint { origin: origin.into(), size, root }, [key])
    };
    let honest = |size| note(origin, size, tree.root(size).unwrap(), &key);
    let proof: String =
        tree.consistency_proof(2, 3).unwrap().into_iter().map(|hash| encode_hash(hash) + "\n").collect();
    let (wrong, stranger) = (Sha256([0; 32]), SecretKey::generate());
    for (request, status, body) in [
        ("nonsense".into(), 400, ""),
        (format!("old 00\n\n{}", honest(2)), 400, ""),
        (format!("old 3\n\n{}", honest(2)), 400, ""),
        (format!("old 0\n{}\n{}", proof.repeat(64), honest(2)), 400, ""),
        (format!("old 0\n\n{}", note("other", 2, wrong, &key)), 404, ""),
        (format!("old 0\n\n{}", note(origin, 2, wrong, &stranger)), 403, ""),
        (format!("old 0\n\n{}", note(origin, 0, wrong, &key)), 422, ""),
        (format!("old 0\n{proof}\n{}", honest(2)), 422, ""),
        (format!("old 0\n\n{}", honest(2)), 200, "— w "),
        (format!("old 0\n\n{}", honest(3)), 409, "2\n"),
        (format!("old 2\n\n{}", note(origin, 2, wrong, &key)), 422, ""),
        (format!("old 2\n\n{}", honest(3)), 422, ""),
        (format!("old 2\n{proof}\n{}", honest(3)), 200, "— w "),
        (format!("old 3\n\n{}", honest(3)), 200, "— w "),
    ] {
        let reply =
            client.post(format!("{}/add-checkpoint", witness.url)).body(request.clone()).send().unwrap();
        assert_eq!(reply.status(), status, "{request}");
        assert_eq!(reply.headers()["content-type"] == "text/x.tlog.size", status == 409);
        assert!(reply.text().unwrap().starts_with(body));
    }
}
