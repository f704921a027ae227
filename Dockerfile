FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/kdoctor && /opt/kdoctor/bin/pip install --no-cache-dir .

FROM python:3.13-slim
COPY --from=build /opt/kdoctor /opt/kdoctor
RUN install -d -o 65532 -g 65532 -m 700 /state
ENV PATH=/opt/kdoctor/bin:$PATH KDOCTOR_STATE_DIR=/state HOME=/tmp
# A number, since Kubernetes cannot verify runAsNonRoot for a name.
USER 65532:65532
ENTRYPOINT ["kdoctor"]
CMD ["check"]
