//! Migration, and backups that change the mode.

use craton_store::{Access, Location, Owner, RootKey, Store};
use rustix::process::Signal;
use serde_json::json;

use super::clouds::large;
use super::{download, home_on_s3, home_with, packages};
use crate::sandbox::{Sandbox, wait_until};
use crate::server::agents::automatic;
use crate::server::harness::{ADMIN, Database, Mode, Server, assert_says, state_file};

const SERVE: &str = "craton server --listen 127.0.0.1:0 --slots 0";
const MIGRATE: &str = "craton server migrate --data-dir $OLD/data";

/// What a server has answered, and another must.
struct History {
    run: String,
    log: String,
    /// Each version's path and bytes.
    states: Vec<(String, Vec<u8>)>,
}

fn states(server: &Server) -> Vec<(String, Vec<u8>)> {
    let of =
        |name| format!("state-versions?filter[organization][name]=acme&filter[workspace][name]={name}&page[size]=100");
    let paths = ["app", "pushed"].into_iter().flat_map(|name| server.admin().list(&of(name))).map(|it| download(&it));
    paths.map(|path| (path.clone(), server.admin().send("GET", &path, "").bytes)).collect()
}

impl History {
    fn make(server: &Server, pushes: u64) -> History {
        let admin = server.admin();
        let [app, pushed] = ["app", "pushed"].map(|name| admin.workspace(name, json!({})));
        let run = admin.run(&app, "resource \"terraform_data\" \"a\" {}", automatic());
        admin.await_status(&run, "applied");
        let written: Vec<_> =
            (1..=pushes).map(|serial| state_file("first", serial, &"é".repeat(1 << (serial % 21)))).collect();
        written.iter().for_each(|state| drop(admin.push(&pushed, state)));
        large().publish(admin, "acme", &large().packages);
        let history = History { log: admin.log(&run, "apply"), run, states: states(server) };
        assert!(written.iter().all(|state| history.states.iter().any(|(_, bytes)| bytes == state.as_bytes())));
        assert!(history.states.len() > written.len() && history.log.contains("terraform_data.a"));
        history
    }

    fn assert_is_on(&self, server: &Server) {
        assert!(states(server) == self.states);
        assert_eq!(
            (server.admin().status(&self.run), &server.admin().log(&self.run, "apply")),
            ("applied".into(), &self.log)
        );
        let packages = packages(server, "large");
        assert!(large().packages.iter().all(|package| packages.contains(&package.zip)));
    }
}

/// The folder, with the old server's root key.
fn after(old: &Server, mut home: Sandbox) -> Sandbox {
    home.set_env("OLD", old.home.dir.to_str().unwrap());
    home.set_env("CRATON_ADMIN_TOKEN", ADMIN);
    home.ok("mkdir -p data && cp $OLD/data/root.key data");
    home
}

#[test]
fn a_disk_installation_migrates_through_interruptions_and_every_state_reads_back() {
    let mut old = Server::start_as(Mode::Disk, Sandbox::new(), "");
    let (history, home) = (History::make(&old, 40), after(&old, home_on_s3()));
    let sql = |statements: &str| Database::of(&home).unwrap().sql(statements);
    home.fails(MIGRATE, "A server is running");
    old.kill();
    let blobs = "find data/blobs -type f | sort | xargs sha256sum";
    let before = old.home.ok(blobs);

    // It waits at a pipe, after the smaller blobs, until it is killed.
    let largest = old.home.ok("ls -S $PWD/data/blobs/*/* | sed -n 1p").trim().to_owned();
    home.ok(&format!("mv {largest} aside && mkfifo {largest}"));
    let migration = home.start(&format!("exec {MIGRATE}"));
    let pipe = home.start(&format!("exec 3> {largest}; head -c 4500000 aside >&3; touch fed; exec sleep 600"));
    wait_until("a part of the blob to be taken", || home.has("fed"));
    for process in [migration, pipe] {
        process.signal(Signal::KILL);
        process.finish();
    }
    let awaited = sql("SELECT awaits FROM installation");
    home.fails(SERVE, "only partly filled");

    home.ok(&format!("rm {largest} && cp aside {largest} && echo damage | dd of={largest} conv=notrunc status=none"));
    home.fails(MIGRATE, "is damaged");
    home.fails(SERVE, "only partly filled");
    home.ok(&format!("mv aside {largest}"));
    assert_says(&home.ok(MIGRATE), &["rows are equal", "the audit trail is whole"]);
    // As if it had been killed before its very last write.
    sql(&format!("UPDATE installation SET awaits = '{}'", awaited.trim()));
    assert_says(&home.ok(MIGRATE), &["rows are equal"]);
    assert_eq!(old.home.ok(blobs), before);
    old.home.fails(&format!("{SERVE} --data-dir data"), "has been migrated to");
    after(&old, home_on_s3()).fails(MIGRATE, "has been migrated to");

    let mut new = Server::start_in(home, "");
    history.assert_is_on(&new);
    let later = new.admin().workspace("later", json!({}));
    new.admin().await_status(&new.admin().run(&later, "output \"a\" { value = 1 }", automatic()), "applied");
    new.kill();
    assert_says(&new.home.ok(MIGRATE), &["migrated already"]);
    old.home.ok("rm data/migrated.json");
    new.home.fails(MIGRATE, "holds other data");
    new.restart();
    assert_eq!(new.admin().state(&later)["outputs"]["a"]["value"], 1);
    old.restart();
    history.assert_is_on(&old);
}

#[test]
fn a_backup_of_either_mode_restores_into_the_other() {
    let mut first = Server::start_as(Mode::Disk, Sandbox::new(), "");
    let history = History::make(&first, 3);
    let (backup, restore) = ("craton server backup --data-dir data backup", "craton server restore --data-dir data");
    first.home.ok(backup);
    let on_the_old_blobs = after(&first, home_with(&format!("file://{}/data/blobs", first.home.dir.display()), []));
    on_the_old_blobs.fails(&format!("{restore} $OLD/backup"), "has the blobs of another installation");

    let home = after(&first, home_on_s3());
    home.fails(&format!("head -c -3000000 $OLD/backup > short; {restore} short"), "cannot be restored");
    home.fails(SERVE, "run \"craton server restore\" again");
    assert_says(&home.ok(&format!("{restore} $OLD/backup")), &["objects decrypt"]);
    let second = Server::start_in(home, "--slots 0");
    history.assert_is_on(&second);
    second.home.ok(backup);

    let home = after(&second, Sandbox::new());
    assert_says(&home.ok(&format!("{restore} $OLD/backup")), &["objects decrypt"]);
    first.kill();
    first.home = home;
    first.restart();
    history.assert_is_on(&first);
}

#[test]
fn a_node_that_was_cut_off_during_a_rotation_writes_nothing_under_the_old_key() {
    let mut server = Server::start_as(Mode::External, Sandbox::new(), "--slots 0");
    let workspace = server.admin().workspace("app", json!({}));
    server.admin().push(&workspace, &state_file("first", 1, "kept"));
    let rotate = "craton server rotate-key --new-root-key new.key";
    server.home.fails(rotate, "A server is running");
    server.signal(Signal::STOP);
    server.sql(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' AND pid <> pg_backend_pid() \
         AND objid = hashtext(current_schema())::oid",
    );
    server.home.ok(rotate);
    server.signal(Signal::CONT);
    wait_until("the node to say why", || server.log().contains("now under another key"));
    assert_eq!(server.admin().send("POST", &format!("workspaces/{workspace}/actions/lock"), "").status, 503);
    server.flags += " --root-key new.key";
    server.restart();
    assert_eq!(server.admin().state(&workspace)["outputs"]["value"]["value"], "kept");
}

#[test]
fn more_objects_than_a_batch_are_migrated_rotated_and_backed_up() {
    let mut old = Server::start_as(Mode::Disk, Sandbox::new(), "--slots 0");
    old.kill();
    let data = old.home.dir.join("data");
    let store =
        Store::open(&Location::Disk(data.clone()), &RootKey::File(data.join("root.key")), Access::Maintain).unwrap();
    let staged: Vec<_> = (0..70).map(|n| store.stage(&format!("staged/{n}"), vec![7; n]).unwrap()).collect();
    store.write(|it| staged.iter().try_for_each(|staged| it.keep(Owner::Site, staged))).unwrap();
    store.write(|it| (0..2500).try_for_each(|n| it.seal(Owner::Site, &format!("sealed/{n}"), [7; 2000]))).unwrap();
    let all = format!("{} objects decrypt", store.verify().unwrap());
    drop(store);

    let home = after(&old, home_on_s3());
    assert_says(&home.ok(MIGRATE), &[&all]);
    assert_says(
        &home.ok("craton server rotate-key && craton server backup backup"),
        &["that was at: file:data/root.key\n"],
    );
    let restore = "unset CRATON_DATABASE_URL CRATON_BLOB_URL; craton server restore --data-dir copy backup";
    assert_says(&home.ok(restore), &[&all]);
}
