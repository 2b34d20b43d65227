//! The `s3` backend: lock files on MinIO, DynamoDB on moto, and mocks for what neither can show.

mod credentials;
mod modules;
mod objects;
mod requests;
pub mod servers;
mod table;

mod lock_file {
    fn site() -> crate::backends::site::Site {
        super::servers::minio().site("use_lockfile = true")
    }
    contract!(site(): storage, workspaces, force_unlock, leases, race, tofu, terraform, large_state);
}

mod lock_table {
    fn site() -> crate::backends::site::Site {
        super::servers::moto().site("dynamodb_table = \"locks\"")
    }
    contract!(site(): storage, workspaces, force_unlock, leases, race, tofu, terraform, large_state);
}

mod both_locks {
    fn site() -> crate::backends::site::Site {
        super::servers::moto().site("dynamodb_table = \"locks\"\nuse_lockfile = true")
    }
    contract!(site(): force_unlock, leases, tofu);
}

#[test]
fn an_empty_block_takes_all_its_settings_from_the_command_line() {
    let (server, mut folder) = (servers::moto(), crate::sandbox::Sandbox::new());
    server.environment.iter().for_each(|(name, value)| folder.set_env(name, value));
    folder.write("main.tf", "terraform {\n  backend \"s3\" {}\n}\nresource \"terraform_data\" \"a\" {}\n");
    let settings =
        ["bucket=states", "key=empty-block", "use_path_style=true"].map(|it| format!("-backend-config={it}"));
    folder.ok(&format!(
        "craton init {} && craton apply -auto-approve && tofu plan -detailed-exitcode",
        settings.join(" ")
    ));
}
