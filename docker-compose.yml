# Put POSTGRES_PASSWORD, SECRET_KEY and any other setting in .env: see docs/operating.md.
name: skilldesk

x-skilldesk: &skilldesk
  build: .
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://skilldesk@db/skilldesk
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    REDIS_URL: redis://redis/0
    SECRET_KEY: ${SECRET_KEY:?Set it in .env}
    HOST: 0.0.0.0
    PORT: "5555"
    LOG_LEVEL: ${LOG_LEVEL:-INFO}
  volumes:
    - models:/cache
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 2m

services:
  migrate:
    <<: *skilldesk
    command: [skilldesk, migrate]
    restart: "no"
    depends_on:
      db:
        condition: service_healthy

  web:
    <<: *skilldesk
    command: [skilldesk, serve]
    ports:
      - ${PUBLISH:-127.0.0.1:5555}:5555
    stop_grace_period: 40s # longer than SHUTDOWN_GRACE_SECONDS
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import http.client, os; c = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]));
          c.request("GET", "/ready"); exit(c.getresponse().status != 200)

  worker:
    <<: *skilldesk
    command: [celery, -A, config, worker]
    healthcheck:
      <<: *health
      interval: 1m
      timeout: 30s
      test: [CMD-SHELL, "celery -A config inspect ping --timeout 5 --destination celery@$$(hostname)"]

  beat:
    <<: *skilldesk
    command: [celery, -A, config, beat]
    healthcheck:
      <<: *health
      # It saves its schedule every three minutes.
      test: [CMD-SHELL, 'find "$$SKILLDESK_HOME" -name "beat-schedule*" -mmin -10 | grep -q .']

  db:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    shm_size: 1g # for building the HNSW index
    environment:
      POSTGRES_USER: skilldesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, skilldesk]

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # Nothing in it needs to last: the schedule catches up on lost tasks.
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD, redis-cli, ping]

volumes:
  database:
  models:
