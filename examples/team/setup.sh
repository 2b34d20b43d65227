#!/usr/bin/env bash
# Sets up the organization "example" on a Craton server. A second run adds only what is missing,
# uploads the policies again and replaces the two teams' tokens.
set -euo pipefail
shopt -s inherit_errexit

: "${TF_CLOUD_HOSTNAME:?set it to the address of the server, such as 127.0.0.1:8443}"
: "${CRATON_ADMIN_TOKEN:?set it to the token of an administrator}"
here=$(dirname "$0")
org=organizations/example

# send METHOD URL < BODY: prints the answer, or fails with the server's reason.
send() {
  local answer
  if ! answer=$(curl -gsS --fail-with-body ${SSL_CERT_FILE:+--cacert "$SSL_CERT_FILE"} -X "$1" "$2" \
    -H @<(echo "Authorization: Bearer $CRATON_ADMIN_TOKEN") --data-binary @-); then
    echo "$1 $2 failed. $answer" >&2
    return 1
  fi
  echo "$answer"
}

# api METHOD PATH [JSON]
api() { printf %s "${3-}" | send "$1" "https://$TF_CLOUD_HOSTNAME/api/v2/$2"; }

# ensure LIST TEST JSON: prints the id of the record of LIST that passes jq's TEST, and makes it if there is none.
ensure() {
  local page=1 answer
  while [[ $page != null ]]; do
    answer=$(api GET "$1$([[ $1 == *\?* ]] && echo '&' || echo '?')page[number]=$page")
    jq -er "first(.data[] | select($2)).id" <<<"$answer" | grep . && return
    page=$(jq '.meta.pagination["next-page"]' <<<"$answer")
  done
  api POST "${1%%\?*}" "$3" | jq -r .data.id
}

# named LIST JSON: the same, by the name in JSON.
named() { ensure "$1" ".attributes.name == $(jq .name <<<"$2")" "$2"; }

# An organization with one project and two workspaces.
named organizations '{"name": "example", "email": "ops@example.com"}' >/dev/null
project=$(named $org/projects '{"name": "shop"}')
network=$(named $org/workspaces '{"name": "network", "project": "'"$project"'"}')
app=$(named $org/workspaces '{"name": "app", "project": "'"$project"'"}')

# app may read network's outputs, and gets a run whenever network is applied.
api POST "workspaces/$network/relationships/remote-state-consumers" '{"data": [{"id": "'"$app"'"}]}' >/dev/null
ensure "workspaces/$app/run-triggers?filter[run-trigger][type]=inbound" \
  ".relationships.sourceable.data.id == \"$network\"" '{"sourceable": "'"$network"'"}' >/dev/null

# Developers may plan in each workspace. Operators may apply in the whole project.
developers=$(named $org/teams '{"name": "developers"}')
for workspace in "$network" "$app"; do
  ensure "team-workspaces?filter[workspace][id]=$workspace" ".relationships.team.data.id == \"$developers\"" \
    '{"team": "'"$developers"'", "workspace": "'"$workspace"'", "access": "plan"}' >/dev/null
done
operators=$(named $org/teams '{"name": "operators"}')
ensure "team-projects?filter[project][id]=$project" ".relationships.team.data.id == \"$operators\"" \
  '{"team": "'"$operators"'", "project": "'"$project"'", "access": "write"}' >/dev/null

# The folder "policies" judges every plan in the project.
policies=$(named $org/policy-sets '{"name": "guardrails", "kind": "sentinel", "projects": ["'"$project"'"]}')
upload=$(api POST "policy-sets/$policies/versions" | jq -r .data.links.upload)
tar czf - -C "$here/policies" . | send PUT "$upload" >/dev/null

# Every run in the project gets the variable "environment".
variables=$(named $org/varsets '{"name": "shared", "projects": ["'"$project"'"]}')
ensure "varsets/$variables/relationships/vars" '.attributes.key == "environment"' \
  '{"key": "environment", "value": "staging", "category": "terraform"}' >/dev/null

# A CLI configuration with each team's token, in the current folder.
umask 077
for team in developers operators; do
  token=$(api POST "teams/${!team}/authentication-token" | jq -r .data.attributes.token)
  printf 'credentials "%s" {\n  token = "%s"\n}\n' "$TF_CLOUD_HOSTNAME" "$token" >$team.tfrc
done

echo "Ready: https://$TF_CLOUD_HOSTNAME/app/example. The teams' tokens are in developers.tfrc and operators.tfrc."
