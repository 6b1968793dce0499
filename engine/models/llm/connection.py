"""HTTP to a model server: the key, timeouts, retries, and failures in words."""

import os
import ssl
from collections.abc import Mapping
from typing import Any

import httpx
import tenacity

from icdesk.db.errors import IcdeskError
from icdesk.engine.models.llm.locate import KEY_VARIABLE

_ATTEMPTS = 5
_LONGEST_PAUSE_S = 60
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)
_KEPT = "Finished answers are kept."
_backoff = tenacity.wait_exponential(0.25) + tenacity.wait_random(0, 0.25)


class Connection:
    """Its messages never quote the server, which may echo the prompt or the key."""

    def __init__(self, address: str) -> None:
        self.address = address.rstrip("/").removesuffix("/chat/completions").removesuffix("/v1")
        self.parallel = max(int(_positive("ICDESK_LLM_PARALLEL", 8)), 1)
        self._timeout = _positive("ICDESK_LLM_TIMEOUT", 300)
        self._client = httpx.Client(
            headers=_authorization(),
            timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, 10)),
            verify=ssl.create_default_context(),
            # Prompts go to the server that the user named, never to a proxy.
            trust_env=False,
        )

    def close(self) -> None:
        self._client.close()

    def call(self, path: str, body: Mapping[str, object] | None = None) -> Any:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_temporary),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=_pause,
            reraise=True,
        )
        try:
            return retrying(self._send, path, body).json()
        except httpx.HTTPStatusError as error:
            raise IcdeskError(f"{self.address} {_describe_refusal(error.response)}") from None
        except httpx.ReadTimeout:
            raise IcdeskError(
                f"{self.address} gave no answer within {self._timeout:g} s, {_ATTEMPTS} times. "
                f"{_KEPT} Raise ICDESK_LLM_TIMEOUT or lower ICDESK_LLM_PARALLEL, and run again."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise IcdeskError(
                f"Cannot reach {self.address} ({type(error).__name__}). {_KEPT} "
                "Start the server, or check its address and certificate, and run again."
            ) from None
        except ValueError:
            raise self.not_compatible() from None

    def optional(self, path: str) -> Any:
        """What only some servers offer, or None."""
        try:
            return self._send(path, None).json()
        except (httpx.HTTPError, ValueError):
            return None

    def not_compatible(self) -> IcdeskError:
        return IcdeskError(
            f"{self.address} does not answer as an OpenAI-compatible server does. "
            "Give --llm the address of llama-server or vLLM."
        )

    def _send(self, path: str, body: Mapping[str, object] | None) -> httpx.Response:
        method = "GET" if body is None else "POST"
        return self._client.request(method, self.address + path, json=body).raise_for_status()


def _is_temporary(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _TEMPORARY_STATUSES
    return isinstance(error, httpx.TransportError)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, httpx.HTTPStatusError):
        asked = error.response.headers.get("Retry-After", "")
        if asked.isdecimal():
            return min(int(asked), _LONGEST_PAUSE_S)
    return _backoff(state)


def _describe_refusal(response: httpx.Response) -> str:
    status = response.status_code
    if status in (401, 403):
        return f"refused the API key (HTTP {status}). Put the right one in {KEY_VARIABLE}."
    if status == 429:
        return (
            f"is still rate-limiting after {_ATTEMPTS} tries (HTTP 429). {_KEPT} "
            "Lower ICDESK_LLM_PARALLEL or wait, and run again."
        )
    if status == 404 or response.is_redirect:
        return f"has no OpenAI-compatible API (HTTP {status}). Check the address."
    if "context" in response.text.lower():
        return (
            f"found a prompt over its context. {_KEPT} Shorten the prompt, or start the server "
            "with a larger --ctx-size (llama-server) or --max-model-len (vLLM)."
        )
    return f"failed with HTTP {status}. {_KEPT} Read the server's log, and run again."


def _authorization() -> dict[str, str]:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise IcdeskError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _positive(variable: str, default: float) -> float:
    text = os.environ.get(variable) or str(default)
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise IcdeskError(f"{variable} is {text!r}. Set it to a positive number.")
    return float(text)
