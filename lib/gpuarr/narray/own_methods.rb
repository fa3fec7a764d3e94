# frozen_string_literal: true

module Gpuarr
  # Numo defines these methods on each class, where a module that a program includes cannot hide them:
  # `DFloat.include(Enumerable)` leaves +sum+, +map+ and +to_a+ as they are. A copy is as quick to call as its original.
  # This file is loaded last, when the traits are complete.
  module Traits
    shared = %i[[] []= store fill extract to_a inspect format format_to_a]
    ALL.each do |type|
      of_traits = (type.included_modules - NArray.included_modules).flat_map(&:public_instance_methods)
      ((shared | of_traits) - type.instance_methods(false)).each do |name|
        type.define_method(name, type.instance_method(name))
      end
    end
  end
end
