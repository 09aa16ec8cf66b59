
-- The catalogue: shelves of packed values. Each change has its own version, so a follower asks only
-- for what it has not seen.

local function define(shelf, key, value)
    local old = redis.call('HGET', 'loka:shelf:' .. shelf, key)
    if old == (value or false) then
        return
    end
    if value then
        redis.call('HSET', 'loka:shelf:' .. shelf, key, value)
    else
        redis.call('HDEL', 'loka:shelf:' .. shelf, key)
    end
    redis.call('ZADD', 'loka:changes:' .. shelf, digits(raise('catalogue')), key)
    if shelf == 'component' then
        define('suspended', key, nil)
    end
end

-- {key, value or false} for each change, and the version of the last.
local function changes(shelf, since, most_bytes, most)
    local keys = redis.call('ZRANGEBYSCORE', 'loka:changes:' .. shelf, '(' .. digits(since), '+inf',
                            'WITHSCORES', 'LIMIT', 0, most)
    local entries, bytes = {}, 0
    for i = 1, #keys, 2 do
        local value = redis.call('HGET', 'loka:shelf:' .. shelf, keys[i])
        entries[#entries + 1] = { keys[i], value }
        since = tonumber(keys[i + 1])
        bytes = bytes + (value and #value or 0)
        if bytes > most_bytes then
            break
        end
    end
    return entries, since
end

export('define', function(entries)
    for _, entry in ipairs(entries) do
        define(entry[1], entry[2], entry[3])
    end
    return meta('catalogue')
end)

export('fetch', function(request)
    return redis.call('HGET', 'loka:shelf:' .. request.shelf, request.key)
end)

export('read', function(request)
    local entries, version = changes(request.shelf, request.since, 2 ^ 21, 2000)
    local rest = redis.call('ZCOUNT', 'loka:changes:' .. request.shelf, '(' .. digits(version), '+inf')
    return { entries = entries, version = version, more = rest > 0 }
end)
