; Trucks carry boxes between cities. Loading and unloading can fail, more often in the rain.
(define (domain logistics)
  (:requirements :typing :negative-preconditions :equality
                 :conditional-effects :probabilistic-effects)
  (:types box truck city)
  (:predicates (box-in ?b - box ?c - city)
               (truck-in ?t - truck ?c - city)
               (on ?b - box ?t - truck)
               (rain))

  (:action load
    :parameters (?b - box ?t - truck ?c - city)
    :precondition (and (box-in ?b ?c) (truck-in ?t ?c))
    :effect (and (when (not (rain)) (probabilistic 0.9 (and (on ?b ?t) (not (box-in ?b ?c)))))
                 (when (rain) (probabilistic 0.7 (and (on ?b ?t) (not (box-in ?b ?c)))))))

  (:action unload
    :parameters (?b - box ?t - truck ?c - city)
    :precondition (and (on ?b ?t) (truck-in ?t ?c))
    :effect (and (when (not (rain)) (probabilistic 0.9 (and (box-in ?b ?c) (not (on ?b ?t)))))
                 (when (rain) (probabilistic 0.7 (and (box-in ?b ?c) (not (on ?b ?t)))))))

  (:action drive
    :parameters (?t - truck ?from ?to - city)
    :precondition (and (truck-in ?t ?from) (not (= ?from ?to)))
    :effect (and (truck-in ?t ?to) (not (truck-in ?t ?from)))))
