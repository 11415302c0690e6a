"""Points the real claude, codex, copilot and gemini at a mock, each with a made-up subscription."""

import base64
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from synapse.files import write_text
from tests.harnesses import FOLDER

CLIS = ("claude", "codex", "copilot", "gemini")
LOGIN = "gho_madeup"
"""The token that each CLI sends when its subscription pays."""


def _github(http):
    """The account and the models of a Copilot subscription. Only its gpt has an effort setting."""
    if http.route == "/copilot_internal/user":
        account = {"login": "mock", "chat_enabled": True, "copilot_plan": "individual"}
        http.send_json({**account, "endpoints": {"api": http.mock.url}})
    elif http.route == "/models":
        models = []
        for name, efforts in {
            "gpt-5.5": {"reasoning_effort": ["low", "medium", "high"]},
            "claude-haiku-4.5": {},
        }.items():
            capabilities = {
                "family": name,
                "type": "chat",
                "limits": {"max_prompt_tokens": 128_000, "max_context_window_tokens": 200_000},
                "supports": {"streaming": True, "tool_calls": True, **efforts},
            }
            offer = {"model_picker_enabled": True, "policy": {"state": "enabled"}, "capabilities": capabilities}
            models.append({"id": name, "name": name, "supported_endpoints": ["/chat/completions"], **offer})
        http.send_json({"object": "list", "data": models})


def log_in(name, variables, mock):
    """Write the login into the scratch HOME, and add to `variables` what else the CLI needs."""
    home = Path(variables["HOME"])
    if name == "claude":
        variables |= {"ANTHROPIC_BASE_URL": mock.url, "CLAUDE_CODE_OAUTH_TOKEN": LOGIN}
    elif name == "codex":
        claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "mock"}}
        identity = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.mock"
        tokens = {"id_token": identity, "access_token": LOGIN, "refresh_token": "mock", "account_id": "mock"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        write_text(home / ".codex/auth.json", json.dumps(login))
        write_text(
            home / ".codex/config.toml",
            f'openai_base_url = "{mock.url}/v1"\nchatgpt_base_url = "{mock.url}/backend-api/"\n'
            "features.enable_request_compression = false\n",
        )
        variables["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{mock.url}/oauth/token"
        variables["PATH"] += os.pathsep + os.defpath  # Its sandbox hides the scratch folder of programs.
    elif name == "copilot":
        user = {"host": "https://github.com", "login": "mock"}
        state = {"loggedInUsers": [user], "lastLoggedInUser": user, "copilotTokens": {"https://github.com:mock": LOGIN}}
        write_text(home / ".copilot/config.json", "// Copilot starts this file with a comment.\n" + json.dumps(state))
        variables |= {"COPILOT_DEBUG_GITHUB_API_URL": mock.url, "COPILOT_API_URL": mock.url}
        variables["COPILOT_PKG_CACHE_HOME"] = str(FOLDER / "copilot-cache")  # It unpacks 235 MB on its first run.
        mock.wires.append(SimpleNamespace(handle=_github))
    else:
        write_text(home / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "oauth-personal"}}}')
        variables |= {
            "CODE_ASSIST_ENDPOINT": mock.url,
            "GOOGLE_GEMINI_BASE_URL": mock.url,
            "GOOGLE_GENAI_USE_GCA": "true",
            "GOOGLE_CLOUD_ACCESS_TOKEN": LOGIN,
        }
