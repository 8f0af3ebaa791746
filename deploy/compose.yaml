# Copy env.example to .env and fill it in. Then, in this folder:
#
#   docker compose up --build --wait
#   docker compose exec api sleuth tenant add acme --name Acme --repo /repos/NAME
name: sleuth

x-sleuth: &sleuth
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      BASE: ${PYTHON_IMAGE:-python:3.13-slim}
  env_file:
    - {path: .env, required: false}
  environment:
    SLEUTH_STATE_URL: postgresql://sleuth:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres:5432/sleuth
    SLEUTH_QUEUE_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
    SLEUTH_STORE_URL: bolt://neo4j:7687
    SLEUTH_STORE_PASSWORD: ${NEO4J_PASSWORD:?set it in deploy/.env}
    # Named so that they can come from the shell too, and a key need not be in a file.
    SLEUTH_MODEL:
    ANTHROPIC_API_KEY:
    ANTHROPIC_AUTH_TOKEN:
    ANTHROPIC_BASE_URL:
    GEMINI_API_KEY:
    GOOGLE_API_KEY:
    GOOGLE_GEMINI_BASE_URL:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    OLLAMA_HOST:
    AWS_BEARER_TOKEN_BEDROCK:
    AWS_REGION:
    ANTHROPIC_BEDROCK_BASE_URL:
    GOOGLE_CLOUD_PROJECT:
    GOOGLE_VERTEX_BASE_URL:
    AZURE_OPENAI_API_KEY:
    AZURE_OPENAI_AD_TOKEN:
    AZURE_OPENAI_ENDPOINT:
  extra_hosts: ["host.docker.internal:host-gateway"]  # for a model server on the host
  volumes:
    - cache:/var/cache/sleuth
    - ${REPOS_DIR:-./repos}:/repos:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    neo4j: {condition: service_healthy}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-checks: &checks
  interval: 5s
  timeout: 10s
  start_period: 2m

services:
  api:
    <<: *sleuth
    command: serve --host 0.0.0.0 --port 8000
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORT:-8000}:8000"]
    stop_grace_period: 30s  # it drains for up to 25 s
    healthcheck: &ready
      <<: *checks
      # Readiness, so that `up --wait` waits for a worker too.
      test:
        - CMD
        - python3
        - -c
        - |
          from http.client import HTTPConnection
          api = HTTPConnection("127.0.0.1", 8000)
          api.request("GET", "/api/ready")
          reply = api.getresponse()
          print(reply.read().decode())
          exit(reply.status != 200)

  worker:
    <<: *sleuth
    command: worker --probe-port 8000
    deploy: {replicas: 2}
    stop_grace_period: 50s  # it finishes or hands back its jobs within 40 s
    healthcheck: *ready

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: sleuth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      # Over TCP, because the server that sets up a new database answers on the socket.
      test: pg_isready -h 127.0.0.1 -U sleuth

  redis:
    image: ${REDIS_IMAGE:-redis:8}
    # Nothing is saved, since workers queue lost jobs again from PostgreSQL. Eviction would silently
    # drop a live run's events. A full Redis says so instead, and empties as the events expire.
    command: >-
      redis-server --requirepass "${REDIS_PASSWORD:?set it in deploy/.env}" --save "" --appendonly no
      --maxmemory ${REDIS_MEMORY:-512mb} --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: redis-cli ping | grep PONG

  neo4j:
    image: ${NEO4J_IMAGE:-neo4j:5.26}
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in deploy/.env}
      NEO4J_dbms_usage__report_enabled: "false"
    volumes: ["neo4j:/data"]
    stop_grace_period: 1m  # it writes a checkpoint
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: wget -q --no-proxy -O /dev/null http://127.0.0.1:7474

volumes:
  cache:
  neo4j:
  postgres:
