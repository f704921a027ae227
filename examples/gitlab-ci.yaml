# A job for .gitlab-ci.yml. KUBECONFIG is a CI/CD variable of the type File.
kdoctor:
  stage: test
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    KUBECTL_VERSION: v1.34.3  # the one that you deploy with
  before_script: &install
    - pip install git+https://example.com/kdoctor.git
    - curl -fsSL -o /usr/local/bin/kubectl "https://dl.k8s.io/release/$KUBECTL_VERSION/bin/linux/amd64/kubectl"
    - chmod +x /usr/local/bin/kubectl
  script:
    - kdoctor preflight --report junit=kdoctor.xml kubectl apply -f manifests/ --server-side
  artifacts:
    when: always
    reports:
      junit: kdoctor.xml

# Or, if Flux or Argo CD deploys this repository. With a KUBECONFIG, drop --offline.
kdoctor-gitops:
  extends: kdoctor
  variables:
    GIT_DEPTH: "0"
    HELM_VERSION: v3.19.0
  before_script:
    - *install
    - curl -fsSL "https://get.helm.sh/helm-$HELM_VERSION-linux-amd64.tar.gz" | tar -xz -C /usr/local/bin --strip-components=1 linux-amd64/helm
  script:
    - kdoctor preflight --offline --report junit=kdoctor.xml gitops --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
