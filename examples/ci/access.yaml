# For `tempeh serve --access access.yaml`. A pull request may plan, and only the main branch may apply.
# Put in your server's address and your repository's id, and keep the rules of your own forge.
jobs:
  github-merge:
    issuer: https://token.actions.githubusercontent.com
    audience: https://tempeh.example.com
    # Events such as pull_request_target have the main branch as their ref too.
    claims: { repository_id: 123456, event_name: push, ref: refs/heads/main }
    grants: { role: operator }
  github-review:
    issuer: https://token.actions.githubusercontent.com
    audience: https://tempeh.example.com
    claims: { repository_id: 123456, event_name: pull_request }
    grants: { role: planner }

  gitlab-merge:
    issuer: https://gitlab.com
    audience: https://tempeh.example.com
    claims: { project_id: 123456, pipeline_source: push, ref_type: branch, ref: main, ref_protected: true }
    grants: { role: operator }
  gitlab-review:
    issuer: https://gitlab.com
    audience: https://tempeh.example.com
    claims: { project_id: 123456, pipeline_source: merge_request_event }
    grants: { role: planner }
