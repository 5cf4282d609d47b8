#!/usr/bin/env bash
# Validates this folder without a Docker engine or a cluster.
#
# It needs promtool, micromamba and python3 with venv. Its first run installs the other tools.
set -euo pipefail
cd "$(dirname "$0")"

compose=5.5.1 kustomize=5.8.1 validate=1.37.0
# The versions are in the name, so that changing one installs afresh.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/linkcast/deploy-$compose-$kustomize-$validate

fail() {
  echo "$0: $*" >&2
  exit 1
}

need() { command -v "$1" >/dev/null || fail "$1 is not on PATH"; }

need promtool
need python3
if [ ! -f "$tools/.done" ]; then
  need micromamba
  rm -rf "$tools"
  micromamba create -q -y -p "$tools/conda" -c conda-forge \
    "docker-compose=$compose" "kustomize=$kustomize"
  python3 -m venv "$tools/venv"
  "$tools/venv/bin/pip" install -q --disable-pip-version-check "kubernetes-validate==$validate"
  touch "$tools/.done"
fi

promtool check config prometheus/prometheus.yml
promtool check rules prometheus/alerts.yml
promtool test rules prometheus/alerts.test.yml

"$tools/conda/bin/docker-compose" -f compose.yaml config --quiet

copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
cp kubernetes/* "$copy"
echo placeholder >"$copy/token.txt"
manifests=$("$tools/conda/bin/kustomize" build "$copy")
grep -q 'secretName: linkcast-token-' <<<"$manifests" || fail "the pods do not mount the generated token"
report=$("$tools/venv/bin/kubernetes-validate" --strict - <<<"$manifests") ||
  fail "the manifests are invalid"$'\n'"$report"
echo "$report"
# It only warns of a kind or an apiVersion that does not exist.
if grep -q '^WARN' <<<"$report"; then fail "a manifest has no schema"; fi

python3 -m json.tool grafana/dashboards/linkcast.json >/dev/null

echo "deploy/ is valid"
