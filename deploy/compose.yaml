# Ray and MinIO on one machine. No port is published. docs/operations/deploy.md has the commands.
name: mnemolog

x-node: &node
  image: mnemolog
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 2gb # Ray's object store
  environment:
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long random string}
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_ACCESS_KEY_ID: mnemolog
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?set it to a long random string}
    MNEMOLOG_RUNTIME: ray
    MNEMOLOG_RAY_ADDRESS: auto

services:
  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z}
    restart: unless-stopped
    # On a single drive, a top-level folder is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/mnemolog && exec minio server /data]
    environment:
      MINIO_ROOT_USER: mnemolog
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?set it to a long random string}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes:
      - bucket:/data
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 5s
      retries: 20

  head:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [ray, start, --head, --port=6379, --metrics-export-port=8080, --object-store-memory=1000000000, --block]
    depends_on:
      minio:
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
  bucket:
