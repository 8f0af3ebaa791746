"""Gemini and Claude on Google Cloud's Vertex AI, with application default credentials."""

from dataclasses import replace

import google.auth
from google.auth.exceptions import GoogleAuthError

from sleuth.llm.backend import Backend
from sleuth.llm.endpoints import CLAUDE_ON_VERTEX, Endpoint, find_endpoint, variable
from sleuth.llm.failures import Failure
from sleuth.llm.protocol import ModelError
from sleuth.settings import Settings

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def open_backend(endpoint: Endpoint, model: str, settings: Settings) -> Backend:
    project, region = variable("GOOGLE_CLOUD_PROJECT"), variable("GOOGLE_CLOUD_LOCATION")
    if is_claude := model.startswith("claude"):
        endpoint = find_endpoint(CLAUDE_ON_VERTEX)
        project = variable("ANTHROPIC_VERTEX_PROJECT_ID") or project
        region = variable("CLOUD_ML_REGION") or region
    try:
        credentials, their_project = google.auth.default(scopes=[_SCOPE])
    except GoogleAuthError as error:
        raise Failure("sign_in", str(error)).error(endpoint, model) from None
    project, region = project or their_project or "", region or "global"
    if not project:
        raise ModelError("Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT to its id.")
    if not variable(endpoint.provider.url_variable):
        endpoint = replace(endpoint, url=f"https://{_host(region)}{'/v1' if is_claude else ''}")
    if not is_claude:
        from sleuth.llm.gemini import GeminiBackend

        account = {"project": project, "location": region, "credentials": credentials}
        return GeminiBackend(endpoint, model, settings, vertexai=True, **account)

    from anthropic import AsyncAnthropicVertex

    from sleuth.llm.anthropic import AnthropicBackend, client_options

    client = AsyncAnthropicVertex(
        project_id=project,
        region=region,
        credentials=credentials,
        base_url=endpoint.url,
        **client_options(endpoint),
    )
    return AnthropicBackend(endpoint, model, settings, client)


def _host(region: str) -> str:
    if region in ("us", "eu"):
        return f"aiplatform.{region}.rep.googleapis.com"
    return f"{'' if region == 'global' else f'{region}-'}aiplatform.googleapis.com"
