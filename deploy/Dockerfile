# docker build -f deploy/Dockerfile -t sleuth .
#
# BASE is any image of Debian's family with Python 3.11 or later and its venv module.
ARG BASE=python:3.13-slim

FROM ${BASE} AS dependencies
# A mounted repository belongs to another user, and git would refuse to read it. That check guards
# against programs named in a repository's config, which Sleuth never lets git run.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --uid 10001 --user-group --create-home sleuth \
    && install -d -o sleuth -g sleuth /var/cache/sleuth
ENV PATH=/opt/sleuth/bin:$PATH
# Before the source, so that a change to the code keeps this layer.
COPY pyproject.toml constraints.txt /src/
RUN python3 -m venv /opt/sleuth \
    && python3 -c "import tomllib; p = tomllib.load(open('/src/pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *(d for e in ('azure', 'bedrock', 'cluster') for d in p['optional-dependencies'][e]), \
 sep='\n')" >/src/requirements.txt \
    && pip install --no-cache-dir -c /src/constraints.txt -r /src/requirements.txt

FROM dependencies AS package
COPY . /src
RUN pip install --no-cache-dir --no-deps --no-warn-script-location --prefix /package /src

FROM dependencies
COPY --from=package /package /opt/sleuth
ENV SLEUTH_HOME=/var/cache/sleuth SLEUTH_SANDBOX=monty
USER 10001:10001
WORKDIR /home/sleuth
EXPOSE 8000
ENTRYPOINT ["sleuth"]
CMD ["--help"]
