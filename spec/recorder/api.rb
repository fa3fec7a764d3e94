# frozen_string_literal: true

module Recorder
  # Lists Numo's public names by reflection, grouped by the classes that define them.
  module Api
    module_function

    def listing
      named = XM.constants.sort.to_h { [_1.to_s, XM.const_get(_1)] }
      classes, aliases = named.partition { |name, mod| Oracle.short_name(mod) == name }.map(&:to_h)
      maths = classes.values.select { _1.const_defined?(:Math, false) }.map { _1.const_get(:Math) }
      [
        "Public names of numo-narray-alt #{XM::NArray::VERSION}, by reflection. Inherited names are not repeated.\n",
        *tree(classes.values + maths),
        block("Aliases", aliases.map { |name, mod| "#{name}=#{short(mod)}" }),
        *section("Constants", classes.values) { _1.constants(false) },
        *section("Singleton methods", classes.values + maths) { _1.singleton_methods(false) },
        *section("Instance methods", classes.values) { _1.public_instance_methods(false) }
      ].join("\n")
    end

    def tree(mods)
      errors = XM::NArray.constants(false).sort.map { XM::NArray.const_get(_1) }.grep(Class)
      groups = (mods + errors).group_by { _1.is_a?(Class) ? "Subclasses of #{short(_1.superclass)}" : "Modules" }
      groups.map { |title, members| block(title, members.map { short(_1) }) }
    end

    def short(mod) = Oracle.short_name(mod)

    def section(title, mods)
      owners = Hash.new { |hash, name| hash[name] = [] }
      mods.each { |mod| yield(mod).each { owners[_1.to_s] << short(mod) } }
      owners.keys.sort.group_by { owners[_1] }.sort_by { |group, _| [-group.size, group] }.map do |group, names|
        block("#{title} of " \
              "#{group.join(" ").sub("Int16 Int32 Int64 Int8", "Int*").sub("UInt16 UInt32 UInt64 UInt8", "UInt*")}",
              names)
      end
    end

    def block(title, names) = "#{title}:\n#{names.join(" ").gsub(/(.{1,110})(?: |\z)/, "  \\1\n")}"
  end
end
