
-- A node's one write: its journal record, and all else that must happen with it or not at all.

local NODE_SHELVES = { 'component', 'suspended', 'kind', 'environment' }
-- In one reply, so that the node's lease goes on while it loads.
local LOAD_RECORDS, LOAD_BYTES = 8000, 32 * 2 ^ 20

local function write_entity(server, placement, name, transient, record)
    if record ~= '' then
        redis.call('HSET', server_key(server), digits(placement), record)
    end
    if transient then
        redis.call('HSET', transient_key(server), digits(placement), name)
    end
end

local function destroy(server, placement, name, is_environment, shelved)
    erase(server, placement)
    redis.call('HDEL', 'loka:names', name)
    if is_environment then
        define('environment', name, nil)
    end
    if shelved then
        define('aside', name, shelved)
    end
end

-- Returns the entity's id, which is also its first placement; 0 when the name is in use.
local function create(id, server, name, environment, transient, record, lending)
    local address = cmsgpack.pack({ server, id, id, environment, transient })
    if redis.call('HSETNX', 'loka:names', name, address) == 0 then
        return 0
    end
    write_entity(server, id, name, transient, record)
    if lending then
        define('environment', name, lending)
    end
    return id
end

local function enter(name, environment)
    local stored = redis.call('HGET', 'loka:names', name)
    if stored then
        local address = cmsgpack.unpack(stored)
        address[4] = environment
        redis.call('HSET', 'loka:names', name, cmsgpack.pack(address))
    end
end

-- When the node that was asked for cannot take it, the entity arrives where it was.
local function move(cluster, homes, server, placement, id, name, environment, transient, record, to)
    local member = member_of(cluster, to)
    homes[to] = homes[to] or (member and member.state == 'active' and servers_of(cluster, to) or {})
    local arrival = raise('placements')
    local home = homes[to][arrival % math.max(#homes[to], 1) + 1] or server
    local owner = cluster.owners[home + 1]
    erase(server, placement)
    write_entity(home, arrival, name, transient, record)
    redis.call('HSET', 'loka:names', name, cmsgpack.pack({ home, id, arrival, environment, transient }))
    redis.call('ZADD', 'loka:arrivals:' .. owner, digits(arrival), home .. ' ' .. digits(arrival))
    return arrival, owner
end

local function change_entities(request, outcome)
    for _, entry in ipairs(request.destroys or {}) do
        destroy(unpack(entry))
    end
    if request.creates then
        local first = raise('placements', #request.creates) - #request.creates
        outcome.created = {}
        for i, entry in ipairs(request.creates) do
            outcome.created[i] = create(first + i, unpack(entry))
        end
    end
    for _, entry in ipairs(request.enters or {}) do
        enter(unpack(entry))
    end
    for _, entry in ipairs(request.lendings or {}) do
        define('environment', unpack(entry))
    end
    for i, entry in ipairs(request.damaged or {}) do
        outcome.damaged = outcome.damaged or {}
        outcome.damaged[i] = set_aside(unpack(entry))
    end
    local folded = request.folded or {}
    for i = 1, #folded, 3 do
        redis.call('HSET', server_key(folded[i]), digits(folded[i + 1]), folded[i + 2])
    end
end

local function change_places(request, outcome)
    local cluster, homes = read_table(), {}
    for i, entry in ipairs(request.moves or {}) do
        outcome.moved = outcome.moved or {}
        outcome.departure, outcome.moved[i] = move(cluster, homes, unpack(entry))
    end
    if request.leaving then
        member_of(cluster, request.epoch).state = 'leaving'
    end
    if request.releases then
        outcome.departure = hand_on(cluster, request.releases)
    end
    if request.gone and #servers_of(cluster, request.epoch) == 0 then
        remove_member(cluster, request.epoch)
    end
    if request.leaving or request.releases or request.gone then
        write_table(cluster)
    end
end

local function write(request, journal)
    local epoch, outcome = request.epoch, {}
    redis.call('HSET', 'loka:leases', epoch, digits(request.sequence))
    if journal ~= '' then
        redis.call('RPUSH', 'loka:journal:' .. epoch, journal)
    end
    if request.trim then
        redis.call('LTRIM', 'loka:journal:' .. epoch, request.trim, -1)
    end
    if request.report then
        redis.call('HSET', 'loka:reports', epoch, request.report)
    end
    change_entities(request, outcome)
    if request.moves or request.leaving or request.releases or request.gone then
        change_places(request, outcome)
    end
    if next(outcome) then
        redis.call('HSET', 'loka:outcomes', epoch, cmsgpack.pack(outcome))
    end
    return outcome
end

-- They stay listed until the node shows that it has seen them.
local function read_arrivals(request)
    local key = 'loka:arrivals:' .. request.epoch
    if redis.call('EXISTS', key) == 0 then
        return nil
    end
    redis.call('ZREMRANGEBYSCORE', key, '-inf', digits(request.seen))
    local arrivals = {}
    for _, entry in ipairs(redis.call('ZRANGE', key, 0, -1)) do
        local server, placement = string.match(entry, '(%d+) (%d+)')
        local record = redis.call('HGET', server_key(server), placement)
        if record then
            arrivals[#arrivals + 1] = { tonumber(server), tonumber(placement), record }
        end
    end
    return arrivals
end

local function read_servers(request)
    local cluster, loaded, count, bytes = read_table(), {}, 0, 0
    for _, server in ipairs(request.loads) do
        if cluster.owners[server + 1] == request.epoch and count < LOAD_RECORDS and
           bytes < LOAD_BYTES then
            local records = redis.call('HGETALL', server_key(server))
            loaded[#loaded + 1] = { server, cluster.placements[server + 1], records }
            count = count + #records / 2
            for i = 2, #records, 2 do
                bytes = bytes + #records[i]
            end
        end
    end
    return loaded
end

local function add_news(request, reply)
    local now = redis.call('HMGET', 'loka:meta', 'placements', 'table', 'catalogue')
    reply.seen, reply.catalogue = tonumber(now[1]) or 0, tonumber(now[3]) or 0
    if tonumber(now[2]) ~= request.table then
        reply.table = read_table()
    end
    if reply.catalogue ~= request.catalogue then
        reply.shelves = {}
        for _, shelf in ipairs(NODE_SHELVES) do
            reply.shelves[shelf] = changes(shelf, request.catalogue, math.huge, -1)
        end
    end
    reply.arrivals = read_arrivals(request)
    reply.loaded = request.loads and read_servers(request)
    return reply
end

-- The sequence is also the node's lease. A repeat writes nothing, and gets the first outcome.
export('commit', function(request, journal)
    local lease = tonumber(redis.call('HGET', 'loka:leases', request.epoch))
    if not lease then
        return { dead = true }
    end
    if request.sequence == lease + 1 then
        return add_news(request, write(request, journal))
    end
    if request.sequence > lease then
        return { dead = true } -- Redis has lost what it acknowledged, so the node's state is void.
    end
    local outcome = redis.call('HGET', 'loka:outcomes', request.epoch)
    return add_news(request, outcome and cmsgpack.unpack(outcome) or {})
end)
