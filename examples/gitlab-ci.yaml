# A job for .gitlab-ci.yml. KUBECONFIG is a CI/CD variable of the type File.
kdoctor:
  stage: test
  image: python:3.13
  before_script:
    - pip install git+https://example.com/kdoctor.git
  script:
    - kdoctor check -f manifests/ -o junit > kdoctor.xml
  artifacts:
    when: always
    reports:
      junit: kdoctor.xml
