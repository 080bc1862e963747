# Save as .github/workflows/tempeh.yml. The repository has tempeh.yaml, and tempeh-iac among its npm dependencies.
# Set the variable TEMPEH_URL. The jobs hold no secret: access.yaml says what each may do.
name: tempeh
on:
  pull_request:
    branches: [main]
  push:
    branches: [main]

env:
  TEMPEH_URL: ${{ vars.TEMPEH_URL }}

jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    env:
      PR: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - run: |
          TEMPEH_TOKEN=$(curl --silent --show-error --fail --header "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
            "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=$TEMPEH_URL" | node -p 'JSON.parse(fs.readFileSync(0)).value')
          export TEMPEH_TOKEN
          node_modules/.bin/tempeh up --dry-run --changed --save-as "pr-$PR" --markdown > "$RUNNER_TEMP/review.md"
      # A review that failed is posted too. It is empty only if the manifest was refused.
      - if: ${{ !cancelled() }}
        run: test ! -s "$RUNNER_TEMP/review.md" || gh pr comment "$PR" --body-file "$RUNNER_TEMP/review.md"
        env:
          GH_TOKEN: ${{ github.token }}

  merge:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: read
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - run: |
          PR=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].number')
          TEMPEH_TOKEN=$(curl --silent --show-error --fail --header "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
            "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=$TEMPEH_URL" | node -p 'JSON.parse(fs.readFileSync(0)).value')
          export TEMPEH_TOKEN
          node_modules/.bin/tempeh up --reviewed "pr-$PR" --waves 1,10%,100% --verify --on-failure rollback
        env:
          GH_TOKEN: ${{ github.token }}
