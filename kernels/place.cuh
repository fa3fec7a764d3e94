// The units of any view: strides, plus a term from each index table. The includer defines Unit.
#include "index.cuh"

template <class Entry, UInt64 MOVING> struct Lookup {
    Operand<const Entry, MOVING> table;
    // In bytes.
    Int64 scale;
};

template <UInt64 MOVING, class... Lookups> struct Place {
    Operand<Unit, MOVING> strided;

    template <int RANK> Unit* operator[](const Cursor<RANK>& cursor) const { return strided[cursor]; }
};

template <UInt64 MOVING, class First, class... Rest> struct Place<MOVING, First, Rest...> {
    First lookup;
    Place<MOVING, Rest...> rest;

    template <int RANK> Unit* operator[](const Cursor<RANK>& cursor) const {
        return reinterpret_cast<Unit*>(reinterpret_cast<char*>(rest[cursor]) + *lookup.table[cursor] * lookup.scale);
    }
};
