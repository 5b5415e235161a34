# docker compose up                      the service on http://127.0.0.1:8000, with Redis
# docker compose --profile replicas up   also two replicas behind a proxy, on http://127.0.0.1:8080
#
# Ports are published on loopback only, which is why no API key is asked for. Before you publish
# one more widely, replace REGRETLESS_ALLOW_NO_KEY with an API key.
name: regretless

x-service: &service
  build: .
  environment:
    REGRETLESS_STORE: redis://redis:6379/0
    REGRETLESS_ALLOW_NO_KEY: "true"
  volumes:
    - compiled:/var/cache/regretless
  depends_on:
    redis:
      condition: service_healthy
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  regretless:
    <<: *service
    ports:
      - 127.0.0.1:8000:8000

  redis:
    image: redis:8-alpine
    # With `always`, what was acknowledged outlives a power cut. `everysec` is faster, and may
    # lose the last second. An evicted key would be lost training data.
    #
    # Rewriting the append-only file takes a core and slows every call, and so does a snapshot.
    # Redis's default of 64 MB is only 13,000 decisions. Give the volume 10 GB or more.
    command: >
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --auto-aof-rewrite-min-size 4gb --save ""
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 2s
      retries: 60
    restart: unless-stopped

  replica:
    <<: *service
    profiles: [replicas]
    deploy:
      replicas: 2

  proxy:
    image: nginx:stable-alpine
    profiles: [replicas]
    volumes:
      - ./docker/nginx.conf:/etc/nginx/nginx.conf:ro
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      replica:
        condition: service_healthy
    restart: unless-stopped

volumes:
  redis:
  compiled:
