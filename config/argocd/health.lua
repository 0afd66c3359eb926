-- An Argo CD health check for every kind of tenon.dev. See docs/gitops.md.
local status = obj.status or {}
local raised, unhealthy = {}, nil
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then
    raised[condition.type] = condition.message
  elseif condition.type == "Healthy" and condition.status == "False" then
    unhealthy = condition.message
  end
end

if raised.Paused then
  return { status = "Suspended", message = raised.Paused }
elseif status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "waiting for the operator" }
elseif raised.Stalled then
  return { status = "Degraded", message = raised.Stalled }
elseif unhealthy then
  -- A Work is Ready as soon as its objects are applied.
  return { status = "Progressing", message = unhealthy }
elseif raised.Ready then
  return { status = "Healthy", message = raised.UpdatePending or raised.Ready }
end
return { status = "Progressing", message = raised.Reconciling }
