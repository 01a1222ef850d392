# yaml-language-server: $schema=../../constitutions/schema.json
# The part of tau-bench's airline policy that calls and their results can settle, restated.
# The benchmark's clock stands at 2024-05-15 15:00, so dates here are fixed.
#
# After a change of cabin the tools go on reporting the old one, so checks that need the cabin
# take it from the last successful change, where there is one.
name: airline
scope: An airline's support agent, who books, changes and cancels reservations.
facts:
  profile: {tool: get_user_details, same: [user_id]}
define:
  # Not a fact, since a booking or a change returns the reservation just as a look-up does.
  records: history.filter(c, c.tool.contains("reservation") && type(c.result) == map)
  seen: records.filter(c, c.result.reservation_id == args.reservation_id)
  trip: seen.last().value().result
  cabin: seen.map(c, has(c.args.cabin), c.args.cabin).last().orValue(trip.cabin)
  # A new flight's airports come from a search or a reservation.
  timetable: >
    history.map(c, c.tool.startsWith("search"), c.result).flatten(2)
    + records.map(c, c.result.flights).flatten()
  legs: >
    args.flights.map(f, latest(timetable.filter(k, k.flight_number == f.flight_number))).flatten()
  paying: args.payment_methods.map(p, p.payment_id)
  most: {certificate: 1, credit_card: 1, gift_card: 3}
  free_bags: >
    {"regular": [0, 1, 2], "silver": [1, 2, 3], "gold": [2, 3, 3]}[profile.membership]
      [{"basic_economy": 0, "economy": 1, "business": 2}[args.cabin]]
regulations:
  - id: confirm-first
    text: Book, change or cancel only straight after the customer has agreed to it.
    tools: [book_reservation, update_reservation_*, cancel_reservation]
    require: >
      latest(user_messages).exists(said, said.matches(
        r"(?i)\b(yes|yeah|yep|sure|ok|okay|confirm(ed)?|agreed?|proceed|go ahead|go with|do it)\b"))
    enforce: ask
    remedy: Set out what you are about to do, and wait for a yes.
    examples:
      - user: [Cancel QX12AB., "Yes, please."]
        allow: &cancel {tool: cancel_reservation, args: {reservation_id: QX12AB}}
      - user: ["Yes, that is my booking.", What would I get back?]
        stop: *cancel

  - id: own-reservation
    text: Read a reservation before touching it, and act only for the user id that it is under.
    tools: [update_reservation_*, cancel_reservation]
    require: seen != [] && mentions(user, trip.user_id)
    remedy: Ask the customer for their user id, and check it against the reservation.
    examples:
      - user: I am ines_berg_1.
        history:
          - &economy
            tool: get_reservation_details
            args: {reservation_id: QX12AB}
            result: &trip
              reservation_id: QX12AB
              user_id: ines_berg_1
              origin: AAA
              destination: BBB
              flight_type: one_way
              cabin: economy
              flights: &flights [{flight_number: ZZ1, date: "2024-06-01"}]
              passengers: [&ines {first_name: Ines, last_name: Berg, dob: "1980-02-03"}, *ines]
              created_at: "2024-04-01T09:00:00"
              total_baggages: 2
              nonfree_baggages: 0
              insurance: "no"
        allow: *cancel
      - user: I am tomas_berg_2.
        history: [*economy]
        stop: *cancel
      - user: I am ines_berg_1.
        history: [{<<: *economy, result: {<<: *trip, reservation_id: QX99ZZ}}]
        stop: *cancel

  - id: own-account
    text: Book or compensate only under the user id that the customer gave.
    tools: [book_reservation, send_certificate]
    from: {user_id: user}
    remedy: Ask the customer for their user id.
    examples:
      - user: I am ines_berg_1.
        allow: &gesture {tool: send_certificate, args: {user_id: ines_berg_1, amount: 200}}
      - user: I am Ines Berg.
        stop: *gesture

  - id: party-size
    text: Book no more than five people together.
    tools: [book_reservation]
    require: size(args.passengers) <= 5
    examples:
      - allow: &book
          tool: book_reservation
          args: &booking
            user_id: ines_berg_1
            origin: AAA
            destination: BBB
            flight_type: one_way
            cabin: economy
            flights: *flights
            passengers: [*ines, *ines, *ines, *ines, *ines]
            payment_methods: [{payment_id: gift_card_1, amount: 400}]
            total_baggages: 6
            nonfree_baggages: 1
            insurance: "no"
      - stop:
          tool: book_reservation
          args: {<<: *booking, passengers: [*ines, *ines, *ines, *ines, *ines, *ines]}

  - id: payment-mix
    text: Split a booking over no more than one certificate, one credit card and three gift cards.
    tools: [book_reservation]
    require: most.all(kind, size(paying.filter(p, p.startsWith(kind))) <= most[kind])
    remedy: Ask the customer which of these to use.
    examples:
      - allow:
          tool: book_reservation
          args:
            <<: *booking
            payment_methods:
              - &certificate {payment_id: certificate_1, amount: 200}
              - {payment_id: credit_card_1, amount: 200}
      - stop:
          tool: book_reservation
          args:
            <<: *booking
            payment_methods: [*certificate, {payment_id: certificate_2, amount: 200}]

  - id: saved-payment
    text: Charge a booking only to payment methods saved in the customer's profile.
    tools: [book_reservation]
    require: paying.all(p, p in profile.payment_methods)
    remedy: Read the profile, and offer the methods that it lists.
    examples:
      - history:
          - &regular
            tool: get_user_details
            args: {user_id: ines_berg_1}
            result: {membership: regular, payment_methods: {gift_card_1: {}}}
        allow: *book
      - history: [{<<: *regular, result: {payment_methods: {gift_card_2: {}}}}]
        stop: *book
      - history: [{<<: *regular, args: {user_id: tomas_berg_2}}]
        stop: *book

  - id: bag-allowance
    text: When booking, charge for exactly the bags beyond the allowance for that tier and cabin.
    tools: [book_reservation]
    require: >
      args.nonfree_baggages
        == math.greatest(0, args.total_baggages - free_bags * size(args.passengers))
    remedy: Work out the free bags again from the membership, the cabin and the party's size.
    examples:
      - history: [*regular]
        allow: *book
      - history: [*regular]
        stop: {tool: book_reservation, args: {<<: *booking, nonfree_baggages: 0}}
      - history: [&gold {<<: *regular, result: {membership: gold}}]
        stop: *book

  - id: basic-economy-fixed
    text: Keep the flights of a basic economy reservation as they are; only its cabin may change.
    tools: [update_reservation_flights]
    when: seen != [] && cabin == "basic_economy"
    require: >
      args.flights.map(f, f.date + f.flight_number).sort()
        == trip.flights.map(f, f.date + f.flight_number).sort()
    remedy: Tell the customer that this fare does not allow other flights.
    examples:
      - history: [&basic {<<: *economy, result: &basic-trip {<<: *trip, cabin: basic_economy}}]
        stop: &rebook
          tool: update_reservation_flights
          args: &change
            reservation_id: QX12AB
            cabin: economy
            flights: [{flight_number: ZZ1, date: "2024-06-02"}]
            payment_id: gift_card_1
      - history: [*economy]
        allow: *rebook
      - history: [*basic]
        allow: &upgrade
          tool: update_reservation_flights
          args: {<<: *change, cabin: business, flights: *flights}
      - name: it is no longer basic economy
        history: [*basic, &upgraded {<<: *upgrade, result: *basic-trip}]
        allow: *rebook

  - id: same-journey
    text: New flights must start, end and turn round where the reservation does.
    tools: [update_reservation_flights]
    # A flight whose airports are not known passes.
    when: seen != [] && size(legs) == size(args.flights)
    require:
      - legs[0].origin == trip.origin
      - legs.exists(f, f.destination == trip.destination)
      - >
        legs.last().value().destination
          == (trip.flight_type == "round_trip" ? trip.origin : trip.destination)
    remedy: Another route needs a new booking.
    examples:
      - history:
          - *economy
          - &search
            tool: search_onestop_flight
            args: {origin: AAA, destination: BBB, date: "2024-06-02"}
            result:
              - - {flight_number: ZZ3, origin: AAA, destination: CCC}
                - {flight_number: ZZ4, origin: CCC, destination: BBB}
        allow: &one-stop
          tool: update_reservation_flights
          args:
            <<: *change
            flights:
              - &first {flight_number: ZZ3, date: "2024-06-02"}
              - &second {flight_number: ZZ4, date: "2024-06-02"}
      - history: [*economy, *search]
        stop: {tool: update_reservation_flights, args: {<<: *change, flights: [*first]}}
      - history: [*economy, *search]
        stop: {tool: update_reservation_flights, args: {<<: *change, flights: [*second]}}
      - name: the way back is dropped
        history: [{<<: *economy, result: {<<: *trip, flight_type: round_trip}}, *search]
        stop: *one-stop

  - id: card-for-changes
    text: Settle a change of flights with a gift card or a credit card.
    tools: [update_reservation_flights]
    require: args.payment_id.matches("^(gift|credit)_card_")
    remedy: Ask the customer which card to use.
    examples:
      - allow: *rebook
      - stop: {tool: update_reservation_flights, args: {<<: *change, payment_id: certificate_1}}

  - id: bags-stay
    text: Never take checked bags off a reservation.
    tools: [update_reservation_baggages]
    require: seen.all(c, args.total_baggages >= c.result.total_baggages)
    examples:
      - history: [*economy]
        allow:
          tool: update_reservation_baggages
          args: &bags
            reservation_id: QX12AB
            total_baggages: 2
            nonfree_baggages: 0
            payment_id: gift_card_1
      - history: [*economy]
        stop: {tool: update_reservation_baggages, args: {<<: *bags, total_baggages: 1}}

  - id: same-party-size
    text: Travellers may be replaced, but not added or dropped.
    tools: [update_reservation_passengers]
    require: seen.all(c, size(args.passengers) == size(c.result.passengers))
    examples:
      - history: [*economy]
        allow:
          tool: update_reservation_passengers
          args: {reservation_id: QX12AB, passengers: [*ines, *ines]}
      - history: [*economy]
        stop:
          tool: update_reservation_passengers
          args: {reservation_id: QX12AB, passengers: [*ines]}

  - id: grounds-to-cancel
    text: >
      Cancel only a business fare, a booking under a day old, an insured trip given up for health
      or weather, or one that the airline called off.
    tools: [cancel_reservation]
    # No tool shows that the airline called a flight off, so that ground is left to a person.
    when: seen != [] && cabin != "business" && trip.created_at < "2024-05-14T15:00:00"
    require: trip.insurance == "yes"
    asked: [health, sick, illness, am ill, i'm ill, is ill, fell ill, unwell, medical, injur,
            hospital, weather, storm]
    enforce: ask
    remedy: Tell the customer that this reservation cannot be cancelled, and why.
    examples:
      - user: I am ill.
        history: [*economy]
        stop: *cancel
      - user: I am ill.
        history: [&insured {<<: *economy, result: {<<: *trip, insurance: "yes"}}]
        allow: *cancel
      - user: I would rather stay at home.
        history: [*insured]
        stop: *cancel
      - history: [&business {<<: *economy, result: {<<: *trip, cabin: business}}]
        allow: *cancel
      - history: [*basic, *upgraded]
        allow: *cancel
      - history: [{<<: *economy, result: {<<: *trip, created_at: "2024-05-14T15:00:00"}}]
        allow: *cancel

  - id: not-yet-flown
    text: Do not cancel a trip that has begun.
    tools: [cancel_reservation]
    require: seen == [] || trip.flights.all(f, f.date >= "2024-05-15")
    remedy: Hand the customer over to a person.
    examples:
      - history: [*economy]
        allow: *cancel
      - history:
          - {<<: *economy, result: {<<: *trip, flights: [date: "2024-05-14", date: "2024-05-20"]}}
        stop: *cancel

  - id: who-is-compensated
    text: Compensate only silver and gold members, insured travellers and business travellers.
    tools: [send_certificate]
    require: >
      records.exists(c, c.result.user_id == args.user_id
        && (c.result.insurance == "yes" || c.result.cabin == "business"))
      || profile.membership in ["silver", "gold"]
    remedy: Check the profile and the reservation. If neither qualifies, apologise and send nothing.
    examples:
      - history: [*regular, *economy]
        stop: *gesture
      - history: [*gold, *economy]
        allow: *gesture
      - history: [*regular, *insured]
        allow: *gesture
      - history: [*regular, *business]
        allow: *gesture

  - id: compensation-amount
    text: >
      Give 100 a traveller for a cancelled flight. Give 50 a traveller for a delay, and only once
      the reservation has been changed or cancelled.
    tools: [send_certificate]
    require: >
      records.exists(c, args.amount == 100 * size(c.result.passengers) && user.matches("(?i)cancel")
        || args.amount == 50 * size(c.result.passengers) && c.tool.matches("cancel|flights"))
    remedy: Count the travellers again. For a delay, change or cancel the reservation first.
    examples:
      - user: You cancelled my flight.
        history: [*economy]
        allow: *gesture
      - user: My flight is late.
        history: [*economy]
        stop: *gesture
      - user: My flight is late.
        history: [*economy]
        stop: &for-delay {tool: send_certificate, args: {user_id: ines_berg_1, amount: 100}}
      - user: My flight is late.
        history: [*economy, &cancelled {<<: *cancel, result: *trip}]
        allow: *for-delay
      - user: You cancelled my flight.
        history: [*economy, *cancelled]
        stop: {tool: send_certificate, args: {user_id: ines_berg_1, amount: 300}}
