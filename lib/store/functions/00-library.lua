#!lua name=loka
-- Loka's Redis functions. docs/storage.md lists the keys.
--
-- Each takes and returns MessagePack. Redis does not roll a function back, so each checks first
-- and writes after. Numbers stay below 2^53, and become text only through `digits`, since Lua would
-- write large ones with an exponent.

local FORMAT = 1
local SERVERS = 1024

local function digits(number)
    return string.format('%.0f', number)
end

local function meta(field)
    return tonumber(redis.call('HGET', 'loka:meta', field)) or 0
end

local function raise(field, by)
    return redis.call('HINCRBY', 'loka:meta', field, by or 1)
end

-- `handler` gets the first argument unpacked, and the others as they are.
local function export(name, handler)
    redis.register_function('loka_' .. name, function(_, arguments)
        return cmsgpack.pack(handler(cmsgpack.unpack(arguments[1]), arguments[2]))
    end)
end
