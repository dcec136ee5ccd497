# Laid over compose.yaml, it serves a bucket in place of a folder. Put the bucket's keys into
# docker/secrets/server/aws, in the form of ~/.aws/credentials, and then:
#   SPARSEFEED_DATA=/none docker compose -f docker/compose.yaml -f docker/compose.bucket.yaml up
services:
  server:
    environment:
      SPARSEFEED_ROOTS: s3://my-bucket/games
      # It is read for each request, so renewed keys take no restart.
      AWS_SHARED_CREDENTIALS_FILE: /run/secrets/sparsefeed/aws
      # For another service than AWS:
      # AWS_ENDPOINT_URL: https://s3.example.org
    volumes: !override
      - ./secrets/server:/run/secrets/sparsefeed:ro
      - cache:/var/cache/sparsefeed

  trainer:
    command: [--files, "s3://my-bucket/games/*.binpack", --steps, "1000"]
