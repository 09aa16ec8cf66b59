
-- Names. Each leads to {server, entity, placement, environment, transient}. An entity's record lies
-- in its server's hash under its own placement, which no other entity or move ever has.

local function server_key(server)
    return 'loka:server:' .. server
end

local function transient_key(server)
    return 'loka:transient:' .. server
end

local function erase(server, placement)
    redis.call('HDEL', server_key(server), digits(placement))
    redis.call('HDEL', transient_key(server), digits(placement))
end

local function drop_transients(server)
    local transients = redis.call('HGETALL', transient_key(server))
    for i = 1, #transients, 2 do
        redis.call('HDEL', 'loka:names', transients[i + 1])
        redis.call('HDEL', server_key(server), transients[i])
    end
    redis.call('DEL', transient_key(server))
end

-- A record that cannot be read is kept under loka:damaged, and its name is freed.
local function set_aside(server, placement)
    local cursor, name = '0', nil
    repeat
        local page = redis.call('HSCAN', 'loka:names', cursor, 'COUNT', 1000)
        for i = 1, #page[2], 2 do
            if cmsgpack.unpack(page[2][i + 1])[3] == placement then
                name = page[2][i]
            end
        end
        cursor = page[1]
    until name or cursor == '0'
    local record = redis.call('HGET', server_key(server), digits(placement))
    redis.call('HSET', 'loka:damaged', digits(placement) .. ' ' .. (name or ''), record or '')
    erase(server, placement)
    if name then
        redis.call('HDEL', 'loka:names', name)
    end
    return name or ''
end

export('find', function(names)
    local found = redis.call('HMGET', 'loka:names', unpack(names))
    for i = 1, #names do
        found[i] = found[i] and cmsgpack.unpack(found[i])
    end
    return found
end)

export('list', function(request)
    local page = redis.call('HSCAN', 'loka:names', request.cursor, 'COUNT', 4000)
    local entities, wanted = {}, request.environment
    for i = 1, #page[2], 2 do
        local name, address = page[2][i], cmsgpack.unpack(page[2][i + 1])
        if not wanted or (address[4] == wanted and name ~= wanted) then
            entities[#entities + 1] = { name, address[4], address[5] }
        end
    end
    return { entities = entities, cursor = page[1] ~= '0' and page[1] or nil }
end)
