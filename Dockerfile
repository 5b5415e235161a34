# docker build -t regretless .
# docker run -p 127.0.0.1:8000:8000 -v regretless:/data -e REGRETLESS_ALLOW_NO_KEY=true regretless
#
# With --build-arg EXTRAS=parquet,text it also reads text by meaning, with the sentence model inside.

FROM python:3.11-slim AS build
ARG EXTRAS=parquet
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/regretless
WORKDIR /source
COPY pyproject.toml constraints.txt hatch_build.py README.md ./
COPY engine engine
COPY service service
# Through the variables, the default model is compiled by the very numba that will run it.
RUN PIP_CONSTRAINT=/source/constraints.txt PIP_BUILD_CONSTRAINT=/source/constraints.txt \
    /opt/regretless/bin/pip install ".[$EXTRAS]"
RUN case "$EXTRAS" in *text*) HF_HOME=/opt/regretless/models /opt/regretless/bin/python -c \
    "from regretless.embedding import model_files as files; files.find_files(files.DEFAULT_MODEL)";; esac

FROM python:3.11-slim
RUN useradd --system --uid 10001 --user-group --create-home regretless \
    && install -d -o regretless -g regretless /data /var/cache/regretless
COPY --from=build /opt/regretless /opt/regretless
ENV PATH=/opt/regretless/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HF_HOME=/opt/regretless/models \
    REGRETLESS_HOST=0.0.0.0 \
    REGRETLESS_PORT=8000 \
    REGRETLESS_STORE=sqlite:////data/regretless.db \
    REGRETLESS_CACHE_DIR=/var/cache/regretless
USER 10001:10001
WORKDIR /data

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-m", "regretless_service.health_check"]
ENTRYPOINT ["regretless"]
CMD ["serve"]
