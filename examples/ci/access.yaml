# For `tempeh serve --access access.yaml`. A pull request may plan, and only the main branch may apply.
# Put in your server's address and your repository's id, and keep the rules of your own forge.
# A pull request's code can use the credentials of every pool that its rule names, or of all if it names none. Once
# you have a plan pool, name only that.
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
    grants: { role: planner, pools: [default] }

  gitlab-merge:
    issuer: https://gitlab.com
    audience: https://tempeh.example.com
    claims: { project_id: 123456, pipeline_source: push, ref_type: branch, ref: main, ref_protected: true }
    grants: { role: operator }
  gitlab-review:
    issuer: https://gitlab.com
    audience: https://tempeh.example.com
    claims: { project_id: 123456, pipeline_source: merge_request_event }
    grants: { role: planner, pools: [default] }
