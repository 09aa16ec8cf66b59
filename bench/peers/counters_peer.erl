%% Registered counters on one Erlang node, and their callers on that or another.
-module(counters_peer).
-behaviour(gen_server).
-export([serve/2, drive/6]).
-export([init/1, handle_call/3, handle_cast/2]).

name(Index) -> list_to_atom("counter-" ++ integer_to_list(Index)).

%% The counters.

serve(Style, Count) ->
    [start(Style, name(Index)) || Index <- lists:seq(1, Count)],
    io:format("ready~n").

start(raw, Name) -> register(Name, spawn(fun() -> count(0) end));
start(gen_server, Name) -> {ok, _} = gen_server:start({local, Name}, ?MODULE, 0, []).

count(Value) ->
    receive
        {add, Caller, Amount} ->
            Caller ! Value + Amount,
            count(Value + Amount)
    end.

init(Value) -> {ok, Value}.
handle_call({add, Amount}, _Caller, Value) -> {reply, Value + Amount, Value + Amount}.
handle_cast(_Request, Value) -> {noreply, Value}.

%% The callers. The match at the end fails unless the counters add up to the calls.

drive(Style, Node, Count, InFlight, WarmUpMs, MeasureMs) ->
    true = net_kernel:connect_node(Node),
    Counters = list_to_tuple([address(name(Index), Node) || Index <- lists:seq(1, Count)]),
    persistent_term:put(counters, Counters),
    WarmUp = keep_busy(Style, InFlight, WarmUpMs),
    io:format("started~n"),
    Calls = keep_busy(Style, InFlight, MeasureMs),
    io:format("answered ~b~n", [Calls]),
    Total = WarmUp + Calls,
    Total = lists:sum([add(Style, Counter, 0) || Counter <- tuple_to_list(Counters)]),
    io:format("checked~n").

address(Name, Node) when Node =:= node() -> Name;
address(Name, Node) -> {Name, Node}.

add(raw, Counter, Amount) ->
    Counter ! {add, self(), Amount},
    receive Value when is_integer(Value) -> Value end;
add(gen_server, Counter, Amount) ->
    gen_server:call(Counter, {add, Amount}, infinity).

nth(Number) ->
    Counters = persistent_term:get(counters),
    element(Number rem tuple_size(Counters) + 1, Counters).

%% Raw messages: one process keeps the whole window full.
keep_busy(raw, InFlight, Ms) ->
    [nth(Number) ! {add, self(), 1} || Number <- lists:seq(1, InFlight)],
    erlang:send_after(Ms, self(), stop),
    Sent = refill(InFlight),
    [receive Value when is_integer(Value) -> ok end || _ <- lists:seq(1, InFlight)],
    Sent;
%% A gen_server call blocks, so each call in flight has a process.
keep_busy(gen_server, InFlight, Ms) ->
    Parent = self(),
    Callers = [spawn_link(fun() -> Parent ! {calls, call_on(First, InFlight, 0)} end)
               || First <- lists:seq(1, InFlight)],
    timer:sleep(Ms),
    [Caller ! stop || Caller <- Callers],
    lists:sum([receive {calls, Calls} -> Calls end || _ <- Callers]).

refill(Sent) ->
    receive
        stop -> Sent;
        _Value ->
            nth(Sent + 1) ! {add, self(), 1},
            refill(Sent + 1)
    end.

call_on(Number, Stride, Calls) ->
    receive
        stop -> Calls
    after 0 ->
        add(gen_server, nth(Number), 1),
        call_on(Number + Stride, Stride, Calls + 1)
    end.
