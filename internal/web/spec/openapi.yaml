openapi: 3.1.0
info:
  title: nextwhen
  version: "1"
  description: >
    The API of `nextwhen serve`. On a loopback address it needs no token unless `http.token` is set.
    On any other, all but health and metrics need one. Later releases may add members to any object.
  license: {name: Apache 2.0, identifier: Apache-2.0}
servers:
  - url: /
security: [{}, {bearer: []}, {basic: []}]

paths:
  /v1/users:
    get:
      operationId: findUsers
      summary: Stored users, a page at a time
      parameters:
        - {name: prefix, in: query, description: What their ids start with., schema: {type: string}}
        - {name: order, in: query, description: "`recent` puts the newest last event first.", schema: {enum: [id, recent], default: id}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: As `nextwhen user list --json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Users"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/worklist:
    get:
      operationId: getWorklist
      summary: A record for every stored user, ranked
      parameters:
        - $ref: "#/components/parameters/watch"
        - $ref: "#/components/parameters/deadline"
        - $ref: "#/components/parameters/end"
        - $ref: "#/components/parameters/within"
        - $ref: "#/components/parameters/top"
        - name: by
          in: query
          description: A figure of the first watch, or `miss` for the first deadline. By default the chance, or else the miss.
          schema: {enum: [chance, count, amount, miss]}
        - {name: limit, in: query, description: 0 is everyone., schema: {type: integer, minimum: 0, default: 0}}
        - {name: all, in: query, description: Keeps the cases that have ended., schema: {type: boolean, default: false}}
        - name: where
          in: query
          description: Conditions on attributes, such as `plan=pro` or `seats>=10`.
          schema: {type: array, maxItems: 32, items: {type: string}}
        - {name: silent_for, in: query, description: "The least time since the last event, such as 30d.", schema: {type: string}}
        - {name: seen_within, in: query, description: The most time since the last event., schema: {type: string}}
        - {name: at, in: query, description: "The moment to answer for. By default, now.", schema: {type: string}}
        - {name: format, in: query, schema: {enum: [json, csv, parquet], default: json}}
      responses:
        "200":
          description: As `nextwhen worklist`. If it fails part of the way, the connection is broken off.
          headers:
            Nextwhen-Stored: {description: The users that were looked at., schema: {type: integer}}
          content:
            application/x-ndjson: {schema: {$ref: "records.schema.json#/$defs/prediction"}}
            text/csv: {}
            application/vnd.apache.parquet: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    post:
      operationId: sendEvents
      summary: Write events to the input topic
      requestBody: {$ref: "#/components/requestBodies/Events"}
      responses:
        "200":
          description: Kafka has every event. After a 503 it may have some, so send them again, with ids.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/predict:
    post:
      operationId: predictHistory
      summary: The prediction for a history that the caller brings. Nothing is stored.
      parameters:
        - {name: user, in: query, description: A stored user whose history the events join., schema: {type: string}}
        - {name: at, in: query, description: "The moment to answer for. By default the last event, or with `user`, now.", schema: {type: string}}
        - $ref: "#/components/parameters/watch"
        - $ref: "#/components/parameters/deadline"
        - $ref: "#/components/parameters/end"
        - $ref: "#/components/parameters/within"
        - $ref: "#/components/parameters/top"
      requestBody: {$ref: "#/components/requestBodies/Events"}
      responses:
        "200":
          description: As `nextwhen user show --json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/users/{id}:
    get:
      operationId: showUser
      summary: A user's history, and the prediction given the silence since
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/at"
        - {name: curves, in: query, description: Adds intensities over the history., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: As `nextwhen user show --json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/users/{id}/explain:
    get:
      operationId: explainUser
      summary: Which past events raised or lowered the chance of a type
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/at"
        - {name: type, in: query, description: By default the likeliest next type., schema: {type: string}}
      responses:
        "200":
          description: As `nextwhen user explain --json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/users/{id}/forecast:
    get:
      operationId: forecastUser
      summary: The chance that each type occurs within some time, and how often
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/idInQuery"
        - $ref: "#/components/parameters/at"
        - {name: type, in: query, description: By default every type., schema: {type: array, items: {type: string}}}
        - name: within
          in: query
          description: Horizons, such as 30s, 24h or 7d.
          schema: {type: array, maxItems: 16, items: {type: string}, default: [5m, 1h, 1d]}
        - name: rollouts
          in: query
          description: The futures to draw for each horizon. 0 is as many as a short time allows.
          schema: {type: integer, minimum: 0, maximum: 100000, default: 0}
        - {name: seed, in: query, schema: {type: integer, minimum: 0, default: 1}}
      responses:
        "200":
          description: As `nextwhen user forecast --json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Forecast"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/forecast:
    get:
      operationId: forecastTotals
      summary: How many events come from everyone in the time ahead, and what they are worth
      parameters:
        - name: within
          in: query
          description: Horizons, such as 5m, 24h or 30d.
          schema: {type: array, maxItems: 16, items: {type: string}, default: [1h, 1d, 7d]}
        - {name: type, in: query, description: "The only types to count, in which * stands for any text.", schema: {type: array, items: {type: string}}}
        - {name: by, in: query, description: An attribute to split the totals by., schema: {type: string}}
        - {name: at, in: query, description: "A time, `now`, or `end` for the last event. By default, as far as the stream is read.", schema: {type: string}}
      responses:
        "200":
          description: As `nextwhen forecast --json`. Before there are events, the status is 409.
          content: {application/json: {schema: {$ref: "#/components/schemas/Totals"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/theta:
    get:
      operationId: getTheta
      summary: Which types set off which, and which help to predict which
      parameters:
        - {name: version, in: query, description: By default the live one., schema: {type: integer, minimum: 1}}
        - {name: diff, in: query, description: Gives the triggers and edges that came and went since this version., schema: {type: integer, minimum: 1}}
        - {name: format, in: query, description: A diff has no dot or svg., schema: {enum: [json, csv, table, dot, svg], default: json}}
      responses:
        "200":
          description: As `nextwhen theta`.
          content:
            application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Graph"}, {$ref: "#/components/schemas/Changes"}]}}
            text/csv: {}
            text/plain: {}
            text/vnd.graphviz: {}
            image/svg+xml: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/models:
    get:
      operationId: listModels
      summary: The kept versions, newest first
      responses:
        "200":
          description: As `nextwhen models list --json`.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Model"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/models/{version}:
    get:
      operationId: showModel
      summary: One kept version
      parameters:
        - {name: version, in: path, required: true, schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: As `nextwhen models show --json`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs:
    get:
      operationId: listRuns
      summary: The learner's last 200 runs and their verdicts, newest first
      responses:
        "200":
          description: As `nextwhen models runs --json`.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Run"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/status:
    get:
      operationId: getStatus
      summary: The state of the whole deployment
      responses:
        "200":
          description: As `nextwhen status --json`, with this process's own problems among the warnings.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      security: []
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}
        "503": {description: Too many scrapes are under way., content: {text/plain: {}}}
  /healthz:
    get:
      operationId: getHealth
      summary: Liveness
      security: []
      responses:
        "200": {description: The process runs., content: {text/plain: {}}}
  /readyz:
    get:
      operationId: getReadiness
      summary: Readiness
      security: []
      responses:
        "200": {description: The process can work., content: {text/plain: {}}}
        "503": {description: "What keeps it from working, a line each.", content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The value of `http.token`.}
    basic: {type: http, scheme: basic, description: "Any user name, with the token as password."}
  parameters:
    id: {name: id, in: path, required: true, description: "The user's id, percent-encoded.", schema: {type: string}}
    idInQuery:
      name: id
      in: query
      description: Replaces the id in the path, which cannot be `.`, `..` or `/`.
      schema: {type: string}
    at:
      name: at
      in: query
      description: The moment to answer for. A time, `now`, or `last` for the user's last event. By default, now.
      schema: {type: string}
    watch:
      name: watch
      in: query
      description: Such as `purchase:7d`. With `deadline`, it replaces the server's own watches and deadlines.
      schema: {type: array, maxItems: 32, items: {type: string}}
    deadline: {name: deadline, in: query, description: Such as `Closed:30d`., schema: {type: array, maxItems: 32, items: {type: string}}}
    end: {name: end, in: query, description: Types that end a case. By default the server's., schema: {type: array, items: {type: string}}}
    within: {name: within, in: query, description: Horizons for any event. By default the server's., schema: {type: array, maxItems: 100, items: {type: string}}}
    top: {name: top, in: query, description: The number of likeliest next types., schema: {type: integer, minimum: 0, maximum: 100}}
  requestBodies:
    Events:
      description: >
        A record in any envelope that the input topic takes, a list of them, or one on each line. It may be gzipped.
        At most 4 MiB and 10,000 events. An event with no time happens now.
      required: true
      content:
        application/json: {example: {events: [{user: u17, type: add_to_cart, time: "2027-01-02T10:15:00Z"}]}}
        "*/*": {}
  responses:
    Error:
      description: >
        400, a wrong parameter or event. 401, a missing or wrong token. 403, a foreign Host or page, or no token is set on a public address.
        404, an unknown or forgotten user, or no such model or graph. 409, no model yet and too few events for a baseline.
        413, a body over the limits. 415, an unknown encoding. 429, too many requests. 501, a process that only learns takes no events.
        503, no answer in time, or Redis or Kafka is away.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Count: {type: integer, minimum: 0}
    Instant: {type: string, format: date-time}
    Users:
      type: object
      required: [users]
      properties:
        users:
          type: array
          items:
            type: object
            required: [user, type, time, lifetime]
            properties:
              user: {type: string}
              type: {type: string, description: Of the last event.}
              time: {$ref: "records.schema.json#/$defs/time"}
              lifetime: {type: integer, minimum: 1, description: All the events that the user has had.}
        next: {type: string, description: "The cursor of the next page, if there is one."}
    Receipt:
      type: object
      required: [events, links]
      properties:
        events: {$ref: "#/components/schemas/Count"}
        links: {$ref: "#/components/schemas/Count", description: Records that only link two ids.}
        skipped: {type: object, description: "Records that hold no event, by kind.", additionalProperties: {type: integer}}
        unread: {type: array, description: Why some values of attributes count as missing., items: {type: string}}
    Heading:
      required: [user, at, silence, model]
      properties:
        user: {type: string, description: "For a linked anonymous id, the user that it became."}
        at: {$ref: "records.schema.json#/$defs/time"}
        silence: {type: number, minimum: 0, description: Seconds from the last event to `at`.}
        model: {type: integer, minimum: 0, description: 0 is a baseline made from the user's own events.}
        horizon: {type: number, description: "The longest silence that the model learned from. Past it, answers are guesses."}
    Event:
      required: [type, time, age]
      properties:
        type: {type: string}
        time: {$ref: "records.schema.json#/$defs/time"}
        age: {type: number, minimum: 0, description: Seconds before `at`.}
        attributes: {type: object, description: "The event's own, and its amount, by field.", additionalProperties: {type: [string, number]}}
    Life:
      description: "All of a user's events, stored or not."
      type: object
      required: [first, amount, types, attributes]
      properties:
        first: {$ref: "records.schema.json#/$defs/time"}
        amount: {type: [number, "null"], description: The sum of the amounts. Null if no event had one.}
        types:
          type: array
          description: "The most frequent first. Of the events that are no longer stored, only 32 types are told apart."
          items:
            type: object
            required: [type, count, last, amount]
            properties:
              type: {type: string}
              count: {$ref: "#/components/schemas/Count"}
              last: {$ref: "records.schema.json#/$defs/time"}
              amount: {type: number}
        attributes:
          type: array
          description: "The value in force of each, and the time of the event that gave it."
          items:
            type: object
            required: [name, value, at]
            properties:
              name: {type: string}
              value: {type: [string, number]}
              at: {$ref: "records.schema.json#/$defs/time"}
    User:
      type: object
      allOf: [{$ref: "#/components/schemas/Heading"}, {$ref: "records.schema.json#/$defs/outlook"}]
      required: [history, lifetime, events, life]
      properties:
        history: {type: integer, minimum: 1, description: The stored events.}
        lifetime: {type: integer, minimum: 1, description: All that the user has had.}
        events: {type: array, description: Oldest first., items: {type: object, $ref: "#/components/schemas/Event"}}
        life: {$ref: "#/components/schemas/Life"}
        curves:
          type: object
          required: [offsets, total, types]
          properties:
            offsets: {type: array, description: Seconds from `at`. Two equal ones stand either side of an event., items: {type: number}}
            total: {type: array, items: {$ref: "records.schema.json#/$defs/intensity"}}
            types:
              type: array
              items:
                type: object
                required: [type, intensities]
                properties:
                  type: {type: string}
                  intensities: {type: array, items: {$ref: "records.schema.json#/$defs/intensity"}}
    Explanation:
      type: object
      allOf: [{$ref: "#/components/schemas/Heading"}]
      required: [type, p, intensity, events]
      properties:
        type: {type: string}
        p: {$ref: "records.schema.json#/$defs/chance"}
        intensity: {$ref: "records.schema.json#/$defs/intensity"}
        events:
          type: array
          description: By falling size of `change`.
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/Event"}]
            required: [change, lift, hidden]
            properties:
              change: {type: [number, "null"], description: "`p`, less what it would be without the event."}
              lift: {type: [number, "null"], description: "`intensity`, over what it would be without the event."}
              hidden: {type: boolean, description: The mask hides the event's type from `type`.}
        attributes:
          type: array
          description: Those that the model uses and the user has, by falling size of `change`.
          items:
            type: object
            required: [name, value, change, lift]
            properties:
              name: {type: string}
              value: {type: string, description: The value in force.}
              change: {type: [number, "null"], description: "`p`, less what it would be if the attribute had never been known."}
              lift: {type: [number, "null"], description: "`intensity`, over what it would be then."}
    Forecast:
      type: object
      allOf: [{$ref: "#/components/schemas/Heading"}]
      required: [seed, within]
      properties:
        seed: {type: integer}
        within:
          type: array
          description: Shortest first.
          items:
            type: object
            required: [seconds, rollouts, at_least, types]
            properties:
              seconds: {type: number}
              rollouts: {type: integer}
              extrapolated: {type: boolean, description: "Some rollouts held too many events to draw them all, so the rest follows from their pace."}
              at_least: {type: boolean, deprecated: true, description: Always false.}
              types:
                type: array
                description: Likeliest first, in the same order for each horizon. Errors are those of drawing so few rollouts, not of the model.
                items:
                  type: object
                  required: [type, p, p_error, count, count_error, source]
                  properties:
                    type: {type: string}
                    p: {$ref: "records.schema.json#/$defs/chance"}
                    p_error: {type: [number, "null"]}
                    count: {type: number, minimum: 0}
                    count_error: {type: [number, "null"]}
                    source: {enum: [watch, rollouts]}
    Totals:
      type: object
      required: [at, from, share, within]
      properties:
        at: {$ref: "records.schema.json#/$defs/time"}
        from: {$ref: "records.schema.json#/$defs/time", description: When the events that it rests on began.}
        share: {type: number, description: "The share of users whose events were counted, and scaled up."}
        by: {type: string}
        warnings: {type: array, items: {type: string}}
        within:
          type: array
          description: Shortest first.
          items:
            type: object
            required: [seconds, periods, total, types, recent]
            properties:
              seconds: {type: number}
              periods: {type: integer, description: "The past periods that the intervals rest on. Under 8, they are rough."}
              total: {type: object, allOf: [{$ref: "#/components/schemas/Expected"}]}
              types: {$ref: "#/components/schemas/ExpectedTypes"}
              groups:
                type: array
                description: The commonest value first.
                items:
                  type: object
                  required: [value, total, types]
                  properties:
                    value: {type: string}
                    total: {type: object, allOf: [{$ref: "#/components/schemas/Expected"}]}
                    types: {$ref: "#/components/schemas/ExpectedTypes"}
              recent:
                type: array
                description: The total of up to 24 periods, the last of which ends at `at`, beside what was expected at the start of each.
                items:
                  type: object
                  allOf: [{$ref: "#/components/schemas/Expected"}]
                  required: [from, until, actual, actual_amount]
                  properties:
                    from: {$ref: "records.schema.json#/$defs/time"}
                    until: {$ref: "records.schema.json#/$defs/time"}
                    actual: {type: integer, minimum: 0}
                    actual_amount: {type: [number, "null"]}
    ExpectedTypes:
      type: array
      description: The commonest type first.
      items:
        type: object
        allOf: [{$ref: "#/components/schemas/Expected"}]
        required: [type]
        properties:
          type: {type: string}
    Expected:
      description: Means, with 80% intervals. The amounts are null if no event has one.
      required: [count, p10, p90, amount, amount_p10, amount_p90]
      properties:
        count: {type: number, minimum: 0}
        p10: {type: integer, minimum: 0}
        p90: {type: integer, minimum: 0}
        amount: {type: [number, "null"]}
        amount_p10: {type: [number, "null"]}
        amount_p90: {type: [number, "null"]}
    Graph:
      type: object
      required: [version, kind, note, types, edges]
      properties:
        version: {type: integer}
        kind: {enum: [probability, offspring], description: What `theta` measures.}
        note: {type: string}
        types: {type: array, items: {type: string}}
        edges:
          type: array
          items:
            type: object
            required: [cause, effect, theta, active, lift, gain, trigger, offspring, delay]
            properties:
              cause: {type: string}
              effect: {type: string}
              theta: {type: number, minimum: 0}
              active: {type: boolean, description: The model uses the edge.}
              lift: {type: [number, "null"], description: The factor by which the cause changes the effect's rate.}
              gain: {type: [number, "null"], description: "The log-likelihood lost without the edge, in nats per event."}
              trigger: {type: boolean, description: "The cause sets off the effect. This is evidence from timing, not proof."}
              offspring: {type: [number, "null"], minimum: 0, description: "For a trigger, the effects that one cause brings directly."}
              delay: {type: [number, "null"], minimum: 0, description: "For a trigger, the median seconds from cause to effect."}
    Changes:
      type: object
      required: [from, to, opened, closed, kept]
      properties:
        from: {type: integer}
        to: {type: integer}
        opened: {type: array, items: {$ref: "#/components/schemas/Change"}}
        closed: {type: array, items: {$ref: "#/components/schemas/Change"}}
        kept: {$ref: "#/components/schemas/Count"}
        triggers:
          description: Absent unless both versions have triggers. Their figures are offspring.
          type: object
          required: [gained, lost, kept]
          properties:
            gained: {type: array, items: {$ref: "#/components/schemas/Change"}}
            lost: {type: array, items: {$ref: "#/components/schemas/Change"}}
            kept: {$ref: "#/components/schemas/Count"}
    Change:
      type: object
      required: [cause, effect, before, after]
      properties: {cause: {type: string}, effect: {type: string}, before: {type: number}, after: {type: number}}
    Version:
      required: [version, live, pinned, served, created, family, types, edges, events]
      properties:
        version: {type: integer, minimum: 1}
        live: {type: boolean}
        pinned: {type: boolean}
        served: {type: boolean, description: "It is live, or once was."}
        created: {$ref: "#/components/schemas/Instant"}
        family: {type: string}
        types: {$ref: "#/components/schemas/Count"}
        edges: {$ref: "#/components/schemas/Count"}
        events: {$ref: "#/components/schemas/Count"}
        undated: {type: boolean, description: It learned from times with no calendar. Absent if an earlier release stored it.}
        choice: {type: string, description: Why the family was chosen.}
        warning: {type: string}
        run: {$ref: "#/components/schemas/Run", description: Absent for an imported model.}
    Model:
      type: object
      allOf: [{$ref: "#/components/schemas/Version"}]
      required: [quality]
      properties:
        quality: {$ref: "#/components/schemas/Quality"}
    Scores:
      required: [log_likelihood, accuracy, confidence, wait_coverage]
      properties:
        log_likelihood: {type: number, description: "Nats per event, with time in seconds."}
        accuracy: {type: number}
        confidence: {type: number, description: "The mean chance given to the likeliest type; if calibrated, the accuracy."}
        wait_coverage: {type: number, description: "The share of waits between p10 and p90; if calibrated, 0.8."}
    Quality:
      description: Scores on a sample of arriving events. Null until one is scored.
      type: [object, "null"]
      allOf: [{$ref: "#/components/schemas/Scores"}]
      required: [version, events, baseline]
      properties:
        version: {type: integer}
        events: {$ref: "#/components/schemas/Count"}
        baseline: {type: object, $ref: "#/components/schemas/Scores"}
        margin: {type: number, description: "Half the width of the 95% interval of its lead over the baseline, in log-likelihood."}
        poor: {type: boolean, description: The version does far worse than its baseline.}
    Omission:
      description: A span of event time that a run left out of training.
      type: object
      required: [cause, from, until, reason, events]
      properties:
        cause: {enum: [left_out, wrong_clock, outage, garbled]}
        from: {$ref: "#/components/schemas/Instant"}
        until: {$ref: "#/components/schemas/Instant"}
        reason: {type: string}
        events: {$ref: "#/components/schemas/Count"}
        held: {type: boolean, description: "It still goes on, and is learned if it lasts."}
    Trigger: {enum: [request, timer, more_data, quality_drop, retry]}
    Run:
      type: object
      required: [run, started, seconds, trigger, verdict, reason, window, log]
      properties:
        run: {type: integer}
        started: {$ref: "#/components/schemas/Instant"}
        seconds: {type: number}
        trigger: {$ref: "#/components/schemas/Trigger"}
        cause: {type: string}
        dry_run: {type: boolean}
        from_scratch: {type: boolean}
        accept: {type: boolean}
        requests: {type: array, items: {type: string}}
        version: {type: integer, description: "The candidate's, if it was stored."}
        verdict: {enum: [published, waiting, passed, refused, too_little_data, failed]}
        reason: {type: string}
        family: {type: string}
        warm_from: {type: integer}
        death:
          description: Present if the run's process died under it.
          type: object
          required: [in_a_row, retry]
          properties:
            in_a_row: {type: integer}
            retry: {$ref: "#/components/schemas/Instant"}
            requests: {type: array, items: {type: string}, description: The run's requests that still wait.}
        window:
          type: object
          properties:
            from: {$ref: "#/components/schemas/Instant"}
            until: {$ref: "#/components/schemas/Instant"}
            change: {$ref: "#/components/schemas/Instant"}
            undated: {type: boolean, description: "The times have no calendar: read them as seconds since 1970."}
            events: {$ref: "#/components/schemas/Count"}
            users: {$ref: "#/components/schemas/Count"}
            ahead: {$ref: "#/components/schemas/Count"}
            omitted: {type: array, items: {$ref: "#/components/schemas/Omission"}}
            accepted: {$ref: "#/components/schemas/Instant"}
        gate:
          type: object
          required: [events, log_likelihood]
          properties:
            events: {$ref: "#/components/schemas/Count"}
            log_likelihood: {type: number}
            baseline: {$ref: "#/components/schemas/Comparison"}
            live: {$ref: "#/components/schemas/Comparison"}
            watch:
              description: Each watch's Brier score on held-out users, beside a table of rates. `live` is what it saves on the live version's.
              type: array
              items:
                type: object
                required: [type, seconds, brier, baseline_brier, margin]
                properties:
                  type: {type: string}
                  seconds: {type: number}
                  brier: {type: number}
                  baseline_brier: {type: number}
                  margin: {type: number}
                  live: {$ref: "#/components/schemas/Comparison"}
        log:
          type: object
          properties: {entries: {type: integer}, added: {type: integer}, share: {type: number}}
    Comparison:
      description: The candidate's log-likelihood less a rival's, and half the width of its 95% interval.
      type: object
      required: [gain, margin]
      properties: {gain: {type: number}, margin: {type: number}}
    Status:
      type: object
      required: [lag, rate, counts, partitions, warnings, model, last_run, learner, quality]
      properties:
        lag: {type: [integer, "null"], description: Records yet to be applied. Null without Kafka.}
        rate: {type: number, description: Predictions per second.}
        receivers:
          type: array
          description: Those that alerts are being sent to.
          items:
            type: object
            required: [name, sent, waiting, refused]
            properties:
              name: {type: string}
              sent: {$ref: "#/components/schemas/Count"}
              waiting: {$ref: "#/components/schemas/Count"}
              refused: {$ref: "#/components/schemas/Count"}
              failure: {type: string, description: Why the last try failed.}
        stall:
          type: [object, "null"]
          description: A stall of the feed that has not ended.
          required: [incident, since, seconds, users, partitions]
          properties:
            incident: {type: string, description: The id of its alert.}
            since: {type: string, format: date-time}
            seconds: {type: number}
            users: {$ref: "#/components/schemas/Count"}
            partitions: {type: array, items: {type: string}, description: "The input's that bring nothing, unless that is all of them."}
        counts:
          type: object
          required: [records, rejected, predicted, late, skipped]
          properties:
            skipped: {type: object, additionalProperties: {$ref: "#/components/schemas/Count"}}
          additionalProperties: {$ref: "#/components/schemas/Count"}
        partitions:
          type: array
          items:
            type: object
            required: [partition, processor, lag, rate, model, types]
            properties:
              partition: {type: integer}
              processor: {type: string, description: Empty if none is at work on it.}
              lag: {type: integer}
              rate: {type: number}
              model: {type: integer}
              types: {type: integer}
        recent:
          description: The newest input records, 20 or more.
          type: object
          required: [records, rejected, rejecting]
          properties:
            records: {$ref: "#/components/schemas/Count"}
            rejected: {$ref: "#/components/schemas/Count"}
            rejecting: {type: boolean, description: "Nine in ten of them were rejected, or more."}
        held: {$ref: "#/components/schemas/Omission"}
        warnings: {type: array, items: {type: string}}
        model: {oneOf: [{type: "null"}, {type: object, $ref: "#/components/schemas/Version"}]}
        waiting: {type: integer, description: "The newest version, if it has never served."}
        last_run: {oneOf: [{type: "null"}, {$ref: "#/components/schemas/Run"}]}
        learner:
          type: [object, "null"]
          required: [host, since]
          properties:
            host: {type: string}
            since: {$ref: "#/components/schemas/Instant"}
            running:
              type: object
              required: [trigger, done]
              properties:
                trigger: {$ref: "#/components/schemas/Trigger"}
                requests: {type: array, items: {type: string}}
                done: {type: number, minimum: 0, maximum: 1}
        quality: {$ref: "#/components/schemas/Quality"}
