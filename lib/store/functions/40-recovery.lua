
-- Failover. A journal record is {horizon, server, placement, record, server, ...}.

local FOLD_BYTES = 4 * 2 ^ 20 -- In one call, so that Redis serves others in between.

local function fold(cluster, epoch)
    local latest, bytes = {}, 0
    while bytes < FOLD_BYTES do
        local packed = redis.call('LPOP', 'loka:journal:' .. epoch)
        if not packed then
            break
        end
        bytes = bytes + #packed
        local is_sound, entries = pcall(cmsgpack.unpack, packed)
        if not is_sound or type(entries) ~= 'table' then
            redis.call('HSET', 'loka:damaged', 'journal ' .. redis.sha1hex(packed), packed)
            entries = {}
        end
        for i = 2, #entries - 2, 3 do
            local server = entries[i]
            -- What was written before the server last moved is older than what is stored.
            if cluster.owners[server + 1] == epoch and cluster.placements[server + 1] <= entries[1] then
                latest[server] = latest[server] or {}
                latest[server][entries[i + 1]] = entries[i + 2]
            end
        end
    end
    for server, records in pairs(latest) do
        for placement, record in pairs(records) do
            -- An entity that is not there has been destroyed, or has moved.
            if redis.call('HEXISTS', server_key(server), digits(placement)) == 1 then
                redis.call('HSET', server_key(server), digits(placement), record)
            end
        end
    end
    return bytes < FOLD_BYTES
end

-- One step; true when nothing of the node is left. Any number of callers may take turns.
export('recover', function(epoch)
    local cluster = read_table()
    local member = member_of(cluster, epoch)
    if not member or member.state ~= 'dead' then
        return true
    end
    if not fold(cluster, epoch) then
        return false
    end
    local servers = servers_of(cluster, epoch)
    for _, server in ipairs(servers) do
        drop_transients(server)
    end
    remove_member(cluster, epoch)
    hand_on(cluster, servers)
    write_table(cluster)
    return true
end)
