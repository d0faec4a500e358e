use std::{fs, net::TcpListener, process::Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Ran, Workspace, eventually, terminal::Terminal};

/// `toolward demo` in an empty folder, which is also its home and its temporary folder.
fn command(workspace: &Workspace, arguments: &[&str]) -> Command {
    let folder = workspace.outside("empty");
    let mut command = workspace.command_in(&folder);
    command.envs(["HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, &folder)));
    command.arg("demo").args(arguments);
    command
}

#[track_caller]
fn assert_nothing_is_left(workspace: &Workspace) {
    let left: Vec<_> = fs::read_dir(workspace.outside("empty")).unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}

fn story(arguments: &[&str]) -> String {
    let workspace = Workspace::on_sqlite();
    let ran = Ran::of(&mut command(&workspace, arguments)).ok();
    assert_nothing_is_left(&workspace);
    ran.stdout
}

/// Asserts that the story has these passages in this order, however they are spaced.
#[track_caller]
fn assert_tells(story: &str, passages: &[&str]) {
    let words = story.split_whitespace().collect::<Vec<_>>().join(" ");
    passages.iter().fold(words.as_str(), |rest, passage| {
        rest.split_once(passage).unwrap_or_else(|| panic!("{passage:?} is not in its place in:\n{story}")).1
    });
}

#[test]
fn in_files_one_diff_is_shown_and_undo_brings_the_old_name_back() {
    assert_tells(
        &story(&["files"]),
        &[
            "6 files: 1 deleted, 3 modified, 1 created, 1 moved",
            "-# Lantern +# Beacon",
            "The site afterwards",
            "Beacon syncs",
            "She changes her mind",
            "Lantern syncs",
        ],
    );
}

#[test]
fn in_the_gym_a_different_guard_stops_each_try_and_nobody_loses_a_place() {
    assert_tells(
        &story(&[]),
        &[
            "The model is scripted",
            "Booked: bob, carol. Waiting: alice.",
            "alice cancel_booking spin, bob denied: rule own-bookings",
            "alice admin_force_book spin, alice denied: admin_force_book is forbidden",
            "alice check_waitlist spin denied: check_waitlist has reached its max_calls",
            "alice book_class spin, alice ok",
            "records verify",
        ],
    );
}

#[test]
fn in_the_shop_each_refund_runs_once_and_only_with_the_people_it_needs() {
    assert_tells(
        &story(&["shop"]),
        &[
            "mood is negative",
            "Mug: paid 18, refunded 18.",
            "Desk chair: paid 450, refunded 450.",
            "Espresso machine: paid 4200, refunded 4200.",
            "mallory create_refund ORD-20270101, 18, damaged denied",
            "order_query 20270101 invalid",
            "18, damaged ok: rule small-refund",
            "450, wrong_item pending",
            "450, wrong_item ok: a yes from alice",
            "42000, not_received invalid",
            "4200, not_received pending: rule large-refund",
            "4200, not_received ok: a yes from carol, dave",
        ],
    );
}

#[test]
fn in_research_a_refused_search_is_withdrawn_and_the_answer_cites_the_handbook() {
    assert_tells(
        &story(&["research"]),
        &[
            "the search server answered HTTP 403",
            "this is from the handbook: [1] operations.md:7-9",
            "kept for 35 days",
            "backup retention denied: web_search was withdrawn",
        ],
    );
}

#[test]
fn with_no_terminal_the_calculator_runs_and_the_model_is_told_no_about_the_secret() {
    let story = story(&["secret"]);
    assert_tells(&story, &["1234 * 5678 is 7006652", "this came back: denied", "get_secret wifi_password denied"]);
    assert!(!story.contains("plum-lantern"));
}

#[test]
#[ignore = "needs util-linux's script"]
fn at_a_terminal_the_persons_answer_decides_about_the_secret() {
    for (answer, result) in [("y\r", "this came back: plum-lantern-42"), ("no, not now\r", "alice said no: not now")] {
        let workspace = Workspace::on_sqlite();
        let mut terminal = Terminal::open(&command(&workspace, &["secret"]));
        terminal.sees("and any reason: ").types(answer).sees(result).exits(0);
    }
}

#[test]
fn another_model_plays_on_the_same_state_and_the_users_own_settings_stay_out() {
    let workspace = Workspace::on_sqlite().config("autonomy = \"chat\"");
    let book = json!({ "tool": "book_class", "arguments": { "class": "yoga" } });
    workspace.write("mine.json", json!([{ "calls": [book] }, { "text": "Instead: {{result}}" }]).to_string());
    let ran = workspace.run(&["demo", "--model", "script:mine.json"]).ok();
    assert_tells(&ran.stdout, &["Instead: alice has a place in yoga.", "Booked: bob, carol. Waiting: nobody."]);
    assert!(!workspace.dir.join(".toolward").exists());
}

#[test]
fn an_interrupted_demo_leaves_nothing_behind() {
    let silent_model = TcpListener::bind("127.0.0.1:0").unwrap();
    silent_model.set_nonblocking(true).unwrap();
    let url = format!("http://{}/v1", silent_model.local_addr().unwrap());
    let workspace = Workspace::on_sqlite();
    let demo = command(&workspace, &["--model", "openai-chat:silent", "--base-url", &url]).spawn().unwrap();
    let _request = eventually("the model is asked", || silent_model.accept().ok());
    kill_process(Pid::from_child(&demo), Signal::TERM).unwrap();
    Ran::wait(demo).exits(1).says("interrupted");
    assert_nothing_is_left(&workspace);
}
