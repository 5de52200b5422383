(define (problem delivery)
  (:domain logistics)
  (:objects parcel crate chest - box
            lorry van - truck
            paris berlin rome - city)
  (:init (box-in parcel berlin) (box-in crate rome) (on chest van)
         (truck-in lorry rome) (truck-in van paris))
  (:goal (box-in parcel paris))
  (:goal-reward 10))
