# Copy to .github/workflows/rules.yml. It needs the variable OPENMEMO_URL, and the secret OPENMEMO_SYNC_KEY in an
# environment "rules" that only main may use. OPENMEMO_CHECK_KEY is an agent's key for the project.
name: Rules
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  OPENMEMO_URL: ${{ vars.OPENMEMO_URL }}
jobs:
  rules:
    runs-on: ubuntu-latest
    environment: ${{ github.event_name == 'push' && 'rules' || '' }}
    concurrency: rules-${{ github.ref }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Install the client from your server
        run: |
          wheel=$(curl --fail --silent --show-error --output /dev/null --write-out '%{redirect_url}' "$OPENMEMO_URL/connect/client.whl")
          pipx install "$wheel"
      - name: Check what the pull request brings
        if: github.event_name == 'pull_request'
        env:
          OPENMEMO_API_KEY: ${{ secrets.OPENMEMO_CHECK_KEY }}
        run: openmemo check-rules --base "origin/$GITHUB_BASE_REF" --github
      - name: Sync what was merged
        if: github.event_name == 'push'
        env:
          OPENMEMO_API_KEY: ${{ secrets.OPENMEMO_SYNC_KEY }}
        run: openmemo sync-rules --branch main
