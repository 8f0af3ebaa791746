"""Claude on Amazon Bedrock, signed in to as AWS's own tools do."""

from dataclasses import replace

import anthropic

from sleuth.errors import needs_extra
from sleuth.llm.anthropic import AnthropicBackend, client_options
from sleuth.llm.backend import Backend
from sleuth.llm.endpoints import Endpoint, variable
from sleuth.llm.failures import Failure
from sleuth.llm.protocol import ModelError
from sleuth.settings import Settings


def open_backend(endpoint: Endpoint, model: str, settings: Settings) -> Backend:
    with needs_extra("Bedrock", "bedrock"):
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError
    try:
        session = boto3.Session()
        if not (endpoint.key or session.get_credentials()):
            raise Failure("sign_in", "no credentials were found").error(endpoint, model)
    except (BotoCoreError, ClientError) as error:
        raise Failure("sign_in", str(error)).error(endpoint, model) from None
    region = variable("AWS_REGION") or session.region_name
    if not region:
        raise ModelError("Bedrock needs a region. Set AWS_REGION, as in us-east-1.")
    if not variable(endpoint.provider.url_variable):
        endpoint = replace(endpoint, url=f"https://bedrock-runtime.{region}.amazonaws.com")
    client = anthropic.AsyncAnthropicBedrock(
        api_key=endpoint.key or None,
        aws_region=region,
        base_url=endpoint.url,
        **client_options(endpoint),
    )
    return AnthropicBackend(endpoint, model, settings, client)
