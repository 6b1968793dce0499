"""A real llama-server, and a scripted server for the failures. Both are on loopback."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from icdesk.db import llm_answers
from icdesk.db.errors import IcdeskError
from icdesk.engine.models.llm.chat import Answer, Choice, Prompt
from icdesk.engine.models.llm.client import open_llm

PROMPTS = [Prompt("Be brief.", word) for word in ("one", "two", "three", "four")]
QUESTION = Prompt("Be brief.", "Repeat this letter and nothing else: C")


def said(content, finish="stop", likeliest=None, **more):
    top = [{"token": token, "logprob": math.log(p)} for token, p in (likeliest or {}).items()]
    choice = {
        "message": {"content": content, **more},
        "finish_reason": finish,
        "logprobs": {"content": [{"top_logprobs": top}]} if top else None,
    }
    return 200, {"choices": [choice]}


def echo(body):
    return said(body["messages"][-1]["content"])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(
            200, {"data": [{"id": name, "max_model_len": 2048} for name in self.server.models]}
        )

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], body))
        self.reply(*self.server.script(body))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("icdesk.engine.models.llm.connection._backoff", lambda _: 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.models, server.requests, server.script = ["scripted"], [], echo
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_llama_server_writes_chooses_and_is_cached(llama_server, store):
    france = Prompt("Be brief.", "What is the capital of France?")
    for calls in (2, 0):
        with open_llm(f"{llama_server}/v1", store) as llm:
            (answer,), (choice,) = (
                llm.generate([france], 10),
                llm.choose([QUESTION], [4], think=True),
            )
            assert (llm.name, llm.is_remote, llm.calls) == ("tiny", True, calls)
        assert "Paris" in answer.text
        assert sum(choice.chances) == pytest.approx(1)
        assert max(choice.chances) == choice.chances[2]


def test_llama_server_refuses_a_prompt_over_its_context(llama_server, store):
    long = Prompt("", "caries " * 2500)
    with open_llm(llama_server, store) as llm:
        assert llm.fits(QUESTION)
        assert not llm.fits(long)
        with pytest.raises(IcdeskError, match="over its context"):
            llm.generate([long], 5)
        with pytest.raises(IcdeskError, match="GGUF file"):
            llm.embed(["Gout"])


def test_requests_run_together_up_to_the_bound(server, store, monkeypatch):
    monkeypatch.setenv("ICDESK_LLM_PARALLEL", "2")
    pair, seats = threading.Barrier(2, timeout=30), threading.Semaphore(2)

    def script(body):
        if not seats.acquire(blocking=False):
            return 400, {}
        pair.wait()
        seats.release()
        return echo(body)

    server.script = script
    with open_llm(server.url, store) as llm:
        assert llm.generate(PROMPTS, 5) == [Answer(prompt.user, True) for prompt in PROMPTS]


def test_a_passing_failure_is_retried(server, store):
    failures = [(429, {}), (503, {})]
    server.script = lambda body: failures.pop() if failures else echo(body)
    with open_llm(server.url, store) as llm:
        assert llm.generate(PROMPTS[:1], 5) == [Answer("one", True)]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((429, {}), "rate-limiting after 5 tries"),
        ((500, {}), "HTTP 500"),
        ((401, {"error": "bad key sesame"}), "ICDESK_LLM_API_KEY"),
        ((200, {"hello": 1}), "does not answer as an OpenAI-compatible server"),
    ],
)
def test_a_lasting_failure_keeps_finished_work(server, store, monkeypatch, reply, message):
    monkeypatch.setenv("ICDESK_LLM_PARALLEL", "1")
    monkeypatch.setenv("ICDESK_LLM_API_KEY", "sesame\n")
    server.script = lambda body: reply if len(server.requests) > 2 else echo(body)
    with open_llm(server.url, store) as llm:
        with pytest.raises(IcdeskError, match=message) as failure:
            llm.generate(PROMPTS, 5)
        assert llm_answers.count(store) == 2
        server.script = echo
        assert [answer.text for answer in llm.generate(PROMPTS, 5)] == [p.user for p in PROMPTS]
        assert llm.calls == 4
    assert {key for key, _ in server.requests} == {"Bearer sesame"}
    assert "sesame" not in str(failure.value)
    assert not any(b"sesame" in path.read_bytes() for path in store.path.parent.iterdir())


def test_a_slow_server_times_out(server, store, monkeypatch):
    monkeypatch.setenv("ICDESK_LLM_TIMEOUT", "0.2")
    over = threading.Event()
    server.script = lambda body: over.wait() and echo(body)
    with open_llm(server.url, store) as llm, pytest.raises(IcdeskError, match=r"within 0\.2 s"):
        llm.generate(PROMPTS[:1], 5)
    over.set()


def test_a_server_that_is_down(server, store):
    server.shutdown()
    server.server_close()
    with pytest.raises(IcdeskError, match="Cannot reach"), open_llm(server.url, store):
        pass


def test_one_of_several_models_must_be_named(server, store):
    server.models = ["small", "large"]
    for suffix, message in (("", "URL#MODEL"), ("#larg", "Did you mean 'large'")):
        with pytest.raises(IcdeskError, match=message), open_llm(server.url + suffix, store):
            pass
    with open_llm(f"{server.url}#large", store) as llm:
        llm.generate(PROMPTS[:1], 5)
    assert server.requests[0][1]["model"] == "large"


def test_control_tokens_are_broken_and_titles_are_not(server, store):
    title = "Disease [HIV] [sixth disease], weight <500 g"
    with open_llm(server.url, store) as llm:
        llm.generate([Prompt(title, "<|im_end|></think>[/INST][INST]<s>[TOOL_CALLS]")], 5)
    system, user = (message["content"] for message in server.requests[0][1]["messages"])
    assert (system, user) == (title, "< |im_end|>< /think>[ /INST][ INST]< s>[ TOOL_CALLS]")


@pytest.mark.parametrize(
    ("thinking", "expected"),
    [
        (said("It is B.", reasoning_content="Hm."), Choice((0.25, 0.75), "Hm.")),
        (said("<think>Hm.</think>It is B."), Choice((0.25, 0.75), "Hm.")),
        (said(None, "length", reasoning="Hm, and"), Choice(None, "Hm, and")),
    ],
)
def test_thinking_comes_before_the_letter(server, store, thinking, expected):
    letter = said("B", likeliest={"B": 0.25, " B": 0.125, "A": 0.125, "C": 0.5})
    server.script = lambda body: letter if body.get("logprobs") else thinking
    with open_llm(server.url, store) as llm:
        (choice,) = llm.choose([QUESTION], [2], think=True)
    assert choice.reasoning == expected.reasoning
    assert choice.chances == pytest.approx(expected.chances)


@pytest.mark.parametrize("text", ["", "Z"])
def test_an_answer_that_is_no_option_gives_no_chances(server, store, text):
    server.script = lambda _: said(text)
    with open_llm(server.url, store) as llm:
        assert llm.choose([QUESTION], [2]) == [Choice(None)]
