"""Points the real claude, codex and gemini at a mock, each with a made-up subscription."""

import base64
import json
import os
from datetime import UTC, datetime
from pathlib import Path

from synapse.files import write_text

CLIS = ("claude", "codex", "gemini")
LOGIN = "made-up-login"
"""The token that each CLI sends when its subscription pays."""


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
    else:
        write_text(home / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "oauth-personal"}}}')
        variables |= {
            "CODE_ASSIST_ENDPOINT": mock.url,
            "GOOGLE_GEMINI_BASE_URL": mock.url,
            "GOOGLE_GENAI_USE_GCA": "true",
            "GOOGLE_CLOUD_ACCESS_TOKEN": LOGIN,
        }
