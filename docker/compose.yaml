# A server and a trainer. From the top of the repository:
#   mkdir -m 700 docker/secrets
#   sparsefeed token add trainer --dir docker/secrets/server > docker/secrets/trainer.token
#   chmod -R a+rX docker/secrets/*
#   SPARSEFEED_DATA=/data docker compose -f docker/compose.yaml up
name: sparsefeed

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args: [BASE_IMAGE]

services:
  server:
    image: sparsefeed
    pull_policy: build
    build:
      <<: *build
      target: server
    environment:
      # The certificate and key beside it turn TLS on.
      SPARSEFEED_CLIENT_TOKENS_FILE: /run/secrets/sparsefeed/client-tokens
    volumes:
      - type: bind
        source: ${SPARSEFEED_DATA:?the absolute path of the folder with the training files}
        target: /data
        read_only: true
      # The folder, because a mounted file would not follow an edit that revokes a token.
      - type: bind
        source: ./secrets/server
        target: /run/secrets/sparsefeed
        read_only: true
      # Remote files, and compressed ones unpacked. It takes up to half of the room on Docker's disk.
      - type: volume
        source: cache
        target: /var/cache/sparsefeed
    ports:
      - 127.0.0.1:7411:7411
      - 127.0.0.1:7412:7412
    # The server takes half of this as its budget.
    mem_limit: 8g
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # Yours goes here. It needs the Python client, the two variables and its token, but not the data.
  trainer:
    image: sparsefeed-trainer
    pull_policy: build
    build:
      <<: *build
      target: trainer
    command: [--files, "*.binpack", --steps, "1000"]
    environment:
      SPARSEFEED_ADDRESS: server:7411
      SPARSEFEED_TOKEN_FILE: /run/secrets/token
    secrets: [token]
    depends_on:
      server:
        condition: service_healthy

volumes:
  cache:

secrets:
  token:
    file: secrets/trainer.token
