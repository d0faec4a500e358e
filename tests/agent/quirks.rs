//! What is peculiar to one provider, or to one dialect of a compatible server.

use std::time::Duration;

use super::{
    mock::{Act, Wire, call, say},
    *,
};

fn as_model(workspace: &Workspace, mock: &Mock, model: &str) -> Ran {
    let mut command = workspace.command(&["run", "--json", "a task", "--base-url", &mock.url, "--model", model]);
    Ran::of(command.env(mock.wire.names().1, KEY))
}

fn withdrawal() -> [Act; 3] {
    [call("fail", json!({"text": "fatal"})), call("say", json!({"text": "a"})), say("done")]
}

#[test]
fn a_claude_of_any_age_has_its_full_reply_and_outlives_a_withdrawn_tool() {
    for model in ["anthropic:claude-sonnet-5-5", "anthropic:claude-sonnet-5-6", "anthropic:claude-saga-9"] {
        let mock = Mock::start(Wire::Messages, withdrawal());
        as_model(&errands(""), &mock, model).ok();
        assert_eq!(mock.seen()[2].body["max_tokens"], 128_000);
    }
}

#[test]
fn a_new_claude_outlives_a_shortened_history() {
    let acts = vec![call("say", json!({"text": "0123456789", "times": 300})); 8];
    let mock = Mock::start(Wire::Messages, acts.into_iter().chain([say("done")]));
    as_model(&errands("[model]\ncontext = 4000"), &mock, "anthropic:claude-opus-9").ok();
    assert_has(&mock.seen()[8].results[0], "left out");
}

#[test]
fn reasoning_that_no_longer_verifies_is_left_out_whatever_the_model_is_called() {
    let mock = Mock::start(Wire::Messages, withdrawal());
    as_model(&errands(""), &mock, "anthropic:our-deployment").ok().says("earlier reasoning");
    assert_eq!(mock.refusals().len(), 1);
}

#[test]
fn claude_is_cached_through_openrouter_and_no_other_model_is_asked_to_be() {
    for (model, marker) in
        [("anthropic/claude-sonnet-5.6", json!({"type": "ephemeral"})), ("openai/gpt-6", Value::Null)]
    {
        let mock = Mock::start(Wire::Chat, [say("done")]);
        as_model(&errands(""), &mock, &format!("openai-chat:{model}")).ok();
        assert_eq!(mock.seen()[0].body["cache_control"], marker);
    }
}

#[test]
fn effort_headers_and_extra_fields_reach_every_provider() {
    let workspace =
        errands("[model]\nreasoning_effort = 'low'\nheaders = { X-Team = '${TEAM}' }\nextra = { seed = 7 }");
    workspace.write(".env", "TEAM=team-4711-secret");
    for (wire, effort, seed) in [
        (Wire::Chat, "/reasoning_effort", "/seed"),
        (Wire::Responses, "/reasoning/effort", "/seed"),
        (Wire::Messages, "/output_config/effort", "/seed"),
        (Wire::Gemini, "/generationConfig/thinkingConfig/thinkingLevel", "/seed"),
        (Wire::Ollama, "/think", "/options/seed"),
    ] {
        let mock = Mock::start(wire, [say("You are team-4711-secret.")]);
        assert_eq!(Ran::of(&mut served(&workspace, &mock)).ok().json()["answer"], "You are [secret].");
        let seen = &mock.seen()[0];
        assert_eq!([effort, seed].map(|at| seen.body.pointer(at)), [Some(&json!("low")), Some(&json!(7))], "{wire:?}");
        assert_eq!(seen.headers["x-team"], "team-4711-secret");
    }
}

#[test]
fn headers_and_fields_for_one_provider_do_not_go_to_another() {
    let workspace = errands("[model]\nname = 'openai:m'\nheaders = { X-Team = 'a' }\nextra = { seed = 7 }");
    let mock = Mock::start(Wire::Messages, [say("done")]);
    Ran::of(&mut served(&workspace, &mock)).ok();
    assert!(!mock.seen()[0].headers.contains_key("x-team") && mock.seen()[0].body["seed"].is_null());
}

#[test]
fn ollama_is_asked_for_as_much_context_as_the_conversation_needs() {
    let long = call("say", json!({"text": "0123456789", "times": 4000}));
    let too_long = Act::Fail(400, "", "the input length exceeds the context length".into());
    let mock = Mock::start(Wire::Ollama, [long.clone(), long, too_long, say("done")]);
    Ran::of(&mut served(&errands(""), &mock)).ok();
    let seen = mock.seen();
    let sizes: Vec<_> = seen.iter().map(|request| request.body["options"]["num_ctx"].as_u64().unwrap()).collect();
    assert_eq!(sizes, [16_384, 32_768, 65_536, 128_000]);
    assert_eq!(seen[3].results.concat().len(), 80_000);
}

#[test]
fn a_wait_that_is_asked_for_in_a_body_or_inside_a_200_is_kept() {
    let details = json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1.5s"}]);
    let in_body = Act::Respond(429, json!({"error": {"code": 429, "message": "Quota exceeded.", "details": details}}));
    let error = json!({"code": "rate_limit_exceeded", "message": "Limit reached. Please try again in 1.5s."});
    let response = json!({"status": "failed", "instructions": "Mind the context window.", "error": error});
    let in_stream = Act::Events(vec![json!({"type": "response.failed", "response": response})]);
    for (wire, limited) in [(Wire::Gemini, in_body), (Wire::Responses, in_stream)] {
        let mock = Mock::start(wire, [limited, say("done")]);
        Ran::of(&mut served(&errands(""), &mock)).ok().says("trying again in 1.5s");
        assert!(mock.seen()[1].at - mock.seen()[0].at >= Duration::from_millis(1500));
    }
}

#[test]
fn a_call_that_the_server_cannot_parse_is_asked_for_again_but_not_for_ever() {
    let in_stream = Act::Events(vec![json!({"error": "error parsing tool call: raw='{\"a\"', err=unexpected end"})]);
    let groq =
        Act::Respond(400, json!({"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}}));
    for (wire, unreadable) in
        [(Wire::Gemini, Act::Stop("", "MALFORMED_FUNCTION_CALL")), (Wire::Ollama, in_stream), (Wire::Chat, groq)]
    {
        let mock = Mock::start(wire, [unreadable.clone(), say("done")]);
        Ran::of(&mut served(&errands(""), &mock)).ok();
        assert_has(&mock.seen()[1].body, "could not be parsed");
        let mock = Mock::start(wire, vec![unreadable; 9]);
        Ran::of(&mut served(&errands(""), &mock)).exits(1).says("cannot parse");
        assert_eq!(mock.seen().len(), 3);
    }
}

#[test]
fn thinking_between_tags_is_not_the_answer() {
    for wire in Wire::ALL {
        let mock =
            Mock::start(wire, [say("<think>Only thinking.</think>"), say("<think>\nTwo and three.</think>\nFive.")]);
        assert_eq!(Ran::of(&mut served(&errands(""), &mock)).ok().json()["answer"], "Five.");
    }
}

#[test]
fn calls_that_share_an_index_and_have_no_ids_stay_apart() {
    let piece = |function| json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]});
    let events = vec![
        piece(json!({"name": "say", "arguments": r#"{"text": "a"}"#})),
        piece(json!({"name": "mark", "arguments": r#"{"text": "b"}"#})),
        piece(json!({"name": "mark", "arguments": ""})),
        piece(json!({"arguments": r#"{"text""#})),
        piece(json!({"name": "mark", "arguments": r#": "c"}"#})),
        piece(json!({"name": "mark", "arguments": ""})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
    ];
    let mock = Mock::start(Wire::Chat, [Act::Events(events), say("done")]);
    Ran::of(&mut served(&errands(""), &mock)).ok();
    assert_eq!(mock.seen()[1].results, ["a", "marked b", "marked c"]);
}

#[test]
fn an_image_from_a_tool_is_shown_to_the_model_unless_its_server_refuses_it() {
    const IMAGE: &str = "iVBORw0KGgo=";
    let workspace = Workspace::new().guest("mcp-conformance");
    for wire in Wire::ALL {
        let refusal = Act::Fail(500, "", "image input is not supported".into());
        let mock = Mock::start(wire, [call("test_image_content", "{}"), refusal, say("done")]);
        Ran::of(&mut served(&workspace, &mock)).ok().says("without its images");
        let has_image: Vec<_> = mock.seen().iter().map(|request| request.body.to_string().contains(IMAGE)).collect();
        assert_eq!(has_image, [false, true, false], "{wire:?}");
    }
    let many = Act::Call(vec![("test_image_content".into(), "{}".into()); 25]);
    let mock = Mock::start(Wire::Messages, [many, say("done")]);
    Ran::of(&mut served(&workspace, &mock)).ok();
    assert_eq!(mock.seen()[1].body.to_string().matches(IMAGE).count(), 20);
}
