# Put POSTGRES_PASSWORD=… in .env, using letters and digits only. `docker compose logs openmemo` shows the first link.
services:
  openmemo:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    ports: ["127.0.0.1:8080:8080"]
    environment:
      DATABASE_URL: postgresql://openmemo:${POSTGRES_PASSWORD:?Set it in .env}@database/openmemo
      OPENMEMO_PUBLIC_URL: ${OPENMEMO_PUBLIC_URL:-http://localhost:8080}
    volumes: ["home:/data", "cache:/cache"]
    depends_on:
      database: {condition: service_healthy}

  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 1g
    # The last two keep remembered text out of its log.
    command: -c jit=off -c shared_buffers=256MB -c work_mem=16MB -c random_page_cost=1.1
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: openmemo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "openmemo"]
      interval: 5s

volumes:
  home:
  cache:
  database:
