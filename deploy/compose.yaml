# Ray and an S3 server on one machine. No port is published. docs/operations/deploy.md has the commands.
name: mnemolog

x-keys: &keys
  AWS_ACCESS_KEY_ID: mnemolog
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it to a long random string}

x-node: &node
  image: mnemolog
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 2gb # Ray's object store
  environment:
    <<: *keys
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long random string}
    AWS_ENDPOINT_URL: http://s3:8333
    MNEMOLOG_RUNTIME: ray
    MNEMOLOG_RAY_ADDRESS: auto

services:
  s3:
    # Not an older one: in 4.16, writers that race for a name can all win.
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Its other services ask for no key, so they stay on the container's loopback.
    command: [server, -ip=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0, -master.volumeSizeLimitMB=128, -master.telemetry=false]
    environment: *keys
    volumes:
      - objects:/data
    healthcheck:
      # Makes the bucket, and is content once it is there.
      test:
        - CMD-SHELL
        - >-
          s3() { curl -sf --aws-sigv4 aws:amz:us-east-1:s3 --user "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY"
          "$$@" http://127.0.0.1:8333/mnemolog; }; s3 --head || s3 -X PUT
      interval: 5s
      retries: 20

  head:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [ray, start, --head, --port=6379, --metrics-export-port=8080, --object-store-memory=1000000000, --block]
    depends_on:
      s3:
        condition: service_healthy
    healthcheck:
      test: [CMD, ray, health-check]
      interval: 10s
      timeout: 20s
      retries: 12

  worker:
    <<: *node
    command: [ray, start, --address=head:6379, --metrics-export-port=8080, --object-store-memory=1000000000, --block]
    depends_on:
      head:
        condition: service_healthy
    deploy:
      replicas: 2

volumes:
  objects:
