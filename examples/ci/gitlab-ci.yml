# Save as .gitlab-ci.yml. The repository has tempeh.yaml, and tempeh-iac among its npm dependencies.
# Set TEMPEH_URL and GITLAB_TOKEN as CI/CD variables. access.yaml says what each job may do.
default:
  image: node:20
  id_tokens:
    TEMPEH_TOKEN:
      aud: $TEMPEH_URL
  before_script:
    - npm ci

review:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - node_modules/.bin/tempeh up --dry-run --changed --save-as "mr-$CI_MERGE_REQUEST_IID" --markdown > "$CI_PROJECT_DIR.md"
  # A review that failed is posted too. It is empty only if the manifest was refused.
  after_script:
    - >-
      test ! -s "$CI_PROJECT_DIR.md" ||
      curl --silent --show-error --fail --header "PRIVATE-TOKEN: $GITLAB_TOKEN" --data-urlencode "body@$CI_PROJECT_DIR.md"
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"

merge:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # GitLab's default message for a merge commit ends by naming the merge request.
    - MR=$(git log -1 --format=%B | sed -n 's/^See merge request .*!\([0-9][0-9]*\)$/\1/p' | tail -n 1)
    - node_modules/.bin/tempeh up --reviewed "mr-$MR" --waves 1,10%,100% --verify --on-failure rollback
