
-- Members, their leases, and the table of virtual servers.

local function read_table()
    local stored = redis.call('GET', 'loka:table')
    if stored then
        return cmsgpack.unpack(stored)
    end
    local fresh = { members = {}, owners = {}, placements = {} }
    for i = 1, SERVERS do
        fresh.owners[i], fresh.placements[i] = 0, 0
    end
    return fresh
end

local function write_table(cluster)
    cluster.version = raise('table')
    redis.call('SET', 'loka:table', cmsgpack.pack(cluster))
end

local function member_of(cluster, epoch)
    for index, member in ipairs(cluster.members) do
        if member.epoch == epoch then
            return member, index
        end
    end
end

local function servers_of(cluster, epoch)
    local servers = {}
    for i = 1, SERVERS do
        if cluster.owners[i] == epoch then
            servers[#servers + 1] = i - 1
        end
    end
    return servers
end

-- Gives each server to the active node that has fewest, the oldest among equals, and returns the
-- placement that they take. With no such node they wait for one, and their transient entities end.
local function hand_on(cluster, servers)
    for _, server in ipairs(servers) do
        cluster.owners[server + 1] = 0
    end
    local heirs = {}
    for _, member in ipairs(cluster.members) do
        if member.kind == 'node' and member.state == 'active' then
            heirs[#heirs + 1] = { epoch = member.epoch, count = #servers_of(cluster, member.epoch) }
        end
    end
    local placement = raise('placements')
    for _, server in ipairs(servers) do
        local heir = heirs[1]
        for _, other in ipairs(heirs) do
            heir = other.count < heir.count and other or heir
        end
        if heir then
            heir.count = heir.count + 1
            cluster.owners[server + 1] = heir.epoch
        else
            drop_transients(server)
        end
        cluster.placements[server + 1] = placement
    end
    return placement
end

-- With no lease, nothing that it sends is taken any more.
local function revoke(epoch)
    for _, key in ipairs({ 'loka:leases', 'loka:renewals', 'loka:reports', 'loka:outcomes' }) do
        redis.call('HDEL', key, epoch)
    end
end

local function remove_member(cluster, epoch)
    local _, index = member_of(cluster, epoch)
    table.remove(cluster.members, index)
    revoke(epoch)
    redis.call('DEL', 'loka:journal:' .. epoch, 'loka:arrivals:' .. epoch)
end

-- A dead node keeps its servers until `recover` has folded its journal into them.
local function declare_dead(cluster, member)
    if member.kind == 'node' then
        member.state = 'dead'
        revoke(member.epoch)
    else
        remove_member(cluster, member.epoch)
    end
end

local function join(kind, details)
    local format = meta('format')
    if format > FORMAT then
        error('REFUSED this Redis holds a world in storage format ' .. format ..
              ', and this Loka reads up to format ' .. FORMAT .. '; use a newer Loka')
    end
    redis.call('HSET', 'loka:meta', 'format', FORMAT)

    local cluster = read_table()
    for index = #cluster.members, 1, -1 do
        local other = cluster.members[index]
        if other.kind == kind and other.slot == details.slot and other.host == details.host then
            declare_dead(cluster, other)
        end
    end
    details.epoch, details.kind, details.state = raise('epochs'), kind, 'active'
    table.insert(cluster.members, details)
    redis.call('HSET', 'loka:leases', details.epoch, 0)
    local unowned = servers_of(cluster, 0)
    if kind == 'node' and #unowned > 0 then
        hand_on(cluster, unowned)
    end
    write_table(cluster)
    return details.epoch
end

export('join', function(request)
    return join(request.kind, request.details)
end)

-- For naming instances and bridges, which have no state to lose, so simply join again.
export('announce', function(request, report)
    local epoch = request.epoch
    if redis.call('HEXISTS', 'loka:leases', epoch) == 0 then
        epoch = join(request.kind, request.details)
    end
    redis.call('HINCRBY', 'loka:leases', epoch, 1)
    redis.call('HSET', 'loka:reports', epoch, report)
    return epoch
end)

export('leave', function(epoch)
    local cluster = read_table()
    local member = member_of(cluster, epoch)
    if member and member.kind ~= 'node' then
        remove_member(cluster, epoch)
        write_table(cluster)
    end
    return true
end)

-- For a node that is taking turns, and has had no moment for a commit.
export('renew', function(epoch)
    return redis.call('HEXISTS', 'loka:leases', epoch) == 1 and
           redis.call('HINCRBY', 'loka:renewals', epoch, 1)
end)

local function lease_of(epoch)
    local commits = tonumber(redis.call('HGET', 'loka:leases', epoch))
    return commits and commits + (tonumber(redis.call('HGET', 'loka:renewals', epoch)) or 0)
end

export('poll', function(known_version)
    local members = {}
    for i, epoch in ipairs(redis.call('HKEYS', 'loka:leases')) do
        members[i] = { tonumber(epoch), lease_of(epoch), redis.call('HGET', 'loka:reports', epoch) }
    end
    return { members = members, catalogue = meta('catalogue'),
             table = meta('table') ~= known_version and read_table() or nil }
end)

-- Only if the lease is still where the caller watched it stand.
export('fence', function(request)
    if lease_of(request.epoch) ~= request.lease then
        return false
    end
    local cluster = read_table()
    declare_dead(cluster, member_of(cluster, request.epoch))
    write_table(cluster)
    return true
end)
