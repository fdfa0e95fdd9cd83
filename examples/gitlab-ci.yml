# Include this from .gitlab-ci.yml, and set these CI/CD variables:
#   CONTENOX_SOURCE            the git URL that contenox is built from
#   CONTENOX_SOURCE_REF        its tag or branch
#   CONTENOX_DEFAULT_PROVIDER  such as anthropic, with its key (ANTHROPIC_API_KEY) as a masked variable
#   GITLAB_TOKEN               masked: an access token with the api scope and the Developer role, to post reviews
# Merge requests get no protected variables by default. If your other jobs run only in
# branch pipelines, put this in .gitlab-ci.yml itself:
#   workflow:
#     rules:
#       - if: $CI_PIPELINE_SOURCE == "merge_request_event"
#       - if: $CI_COMMIT_TAG
#       - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

.contenox:
  image: golang:1.26
  variables:
    GIT_DEPTH: "0"
  before_script:
    - scratch=$(mktemp -d)
    - git clone --quiet --depth 1 --branch "$CONTENOX_SOURCE_REF" -- "$CONTENOX_SOURCE" "$scratch/source"
    - CGO_ENABLED=0 go build -C "$scratch/source" -ldflags='-s -w' -o "$scratch/bin/contenox" ./cmd/contenox
    - export PATH="$scratch/bin:$PATH"

contenox-review:
  extends: .contenox
  interruptible: true
  rules:
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ /^dependabot/
      when: never
    # A pipeline that runs in a fork has none of these variables.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CONTENOX_SOURCE
  script:
    - base="refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git fetch --quiet origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:$base"
    - >-
      contenox run branch-review "check my changes against $base" ${GITLAB_TOKEN:+--post}
      --policy read_only --on-ask deny --timeout 10m --fail-on-findings
  # Findings (exit 6) show as a warning, and a review that did not complete fails. Remove this to fail on both.
  allow_failure:
    exit_codes: [6]

contenox-release-notes:
  extends: .contenox
  rules:
    - if: $CI_COMMIT_TAG
  script:
    - |
      echo '{"rules": [{"tool": "write_file", "action": "allow", "when": [{"key": "path", "op": "eq", "value": "RELEASE_NOTES.md"}]}]}' >"$scratch/hitl-policy-notes.json"
    - contenox run release-notes "write the notes" --policy "$scratch/hitl-policy-notes.json" --on-ask deny --timeout 10m
  artifacts:
    paths: [RELEASE_NOTES.md]
