# Save as .github/workflows/tempeh.yml. The repository has tempeh.yaml, and tempeh-iac among its npm dependencies.
name: tempeh
on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, closed]

env:
  PR: ${{ github.event.pull_request.number }}
  TEMPEH_USER: ${{ github.actor }}
  TEMPEH_STORE: ${{ vars.TEMPEH_STORE }}
  TEMPORAL_ADDRESS: ${{ vars.TEMPORAL_ADDRESS }}

jobs:
  review:
    if: github.event.action != 'closed'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - run: node_modules/.bin/tempeh up --dry-run --changed --save-as "pr-$PR" --markdown > "$RUNNER_TEMP/review.md"
        env:
          TEMPEH_KEY: ${{ secrets.TEMPEH_KEY }}
      # A review that failed is posted too. It is empty only if the manifest was refused.
      - if: ${{ !cancelled() }}
        run: test ! -s "$RUNNER_TEMP/review.md" || gh pr comment "$PR" --body-file "$RUNNER_TEMP/review.md"
        env:
          GH_TOKEN: ${{ github.token }}

  merge:
    if: github.event.action == 'closed' && github.event.pull_request.merged
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.merge_commit_sha }}
      - run: npm ci
      - run: node_modules/.bin/tempeh up --reviewed "pr-$PR" --waves 1,10%,100% --verify --on-failure rollback
        env:
          TEMPEH_KEY: ${{ secrets.TEMPEH_KEY }}
