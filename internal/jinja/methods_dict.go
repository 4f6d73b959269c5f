package jinja

func newDictMethods() map[string]method {
	methods := map[string]method{
		"update": func(th *Thread, self Value, args Args) (Value, error) { return None, th.updateDict(self.(*Dict), args) },
	}
	add := func(name string, fn func(*Thread, *Dict, boundArgs) (Value, error), parameters ...string) {
		methods[name] = positionalMethod(name, fn, parameters...)
	}
	for kind, name := range []string{viewKeys: "keys", viewValues: "values", viewItems: "items"} {
		add(name, func(_ *Thread, d *Dict, _ boundArgs) (Value, error) { return &dictView{d, viewKind(kind)}, nil })
	}
	add("get", func(th *Thread, d *Dict, a boundArgs) (Value, error) {
		v, err := th.lookup(d, a[0])
		return orDefault(v, orDefault(a[1], None)), err
	}, "key", "default?")
	add("setdefault", func(th *Thread, d *Dict, a boundArgs) (Value, error) {
		if v, err := th.lookup(d, a[0]); v != nil || err != nil {
			return v, err
		}
		v := orDefault(a[1], None)
		return v, th.store(d, a[0], v)
	}, "key", "default?")
	add("pop", dictPop, "key", "default?")
	add("popitem", func(_ *Thread, d *Dict, _ boundArgs) (Value, error) {
		if d.Len() == 0 {
			return nil, Errorf("KeyError", "popitem(): dictionary is empty")
		}
		last := len(d.entries) - 1
		item := viewItems.of(&d.entries[last])
		d.removeAt(last)
		return item, nil
	})
	add("copy", func(th *Thread, d *Dict, _ boundArgs) (Value, error) { return d.clone(), th.reserveClone(d) })
	add("clear", func(_ *Thread, d *Dict, _ boundArgs) (Value, error) {
		d.clear()
		return None, nil
	})
	add("fromkeys", func(th *Thread, _ *Dict, a boundArgs) (Value, error) { return dictFromKeys(th, a) }, "iterable", "value?")
	return methods
}

func (th *Thread) reserveClone(d *Dict) error {
	th.steps += d.Len()
	return th.allocate(d.Len() * itemsPerEntry * bytesPerItem)
}

func dictFromKeys(th *Thread, a boundArgs) (Value, error) {
	keys, err := th.elements(a[0])
	d := NewDict()
	for i := 0; err == nil && i < len(keys); i++ {
		err = th.store(d, keys[i], orDefault(a[1], None))
	}
	return d, err
}

// remove deletes a key and returns its value, or nil if there was none.
func (th *Thread) remove(d *Dict, key Value) (Value, error) {
	id, err := th.keyID(key)
	i := d.find(id)
	if i < 0 || err != nil {
		return nil, err
	}
	v := d.entries[i].value
	d.removeAt(i)
	return v, nil
}

func dictPop(th *Thread, d *Dict, a boundArgs) (v Value, err error) {
	if d.Len() > 0 { // Python does not hash the key otherwise
		v, err = th.remove(d, a[0])
	}
	v = orDefault(v, a[1])
	if v == nil && err == nil {
		return nil, keyError(a[0])
	}
	return v, err
}

func keyError(key Value) error {
	text, err := Repr(key)
	if err != nil {
		text = "a " + key.Type()
	}
	return Errorf("KeyError", "%s", text)
}

// updateDict is dict.update.
func (th *Thread) updateDict(d *Dict, args Args) (err error) {
	if len(args.Positional) > 1 {
		return typeErrorf("expected at most 1 argument, got %d", len(args.Positional))
	}
	if len(args.Positional) == 1 {
		err = th.mergeInto(d, args.Positional[0])
	}
	for i := 0; err == nil && i < len(args.Keywords); i++ {
		err = th.store(d, Str(args.Keywords[i].Name), args.Keywords[i].Value)
	}
	return err
}

func (th *Thread) mergeInto(d *Dict, source Value) error {
	switch source.(type) {
	case *Dict, Mapping, Undefined:
		other, err := needDict(source, "the argument")
		if err != nil {
			return err
		}
		for key, value := range other.All() {
			if err := th.store(d, key, value); err != nil {
				return err
			}
		}
		return nil
	case HasItems:
		return Unsupportedf("making a dict of a %s", source.Type())
	}
	return th.each(source, func(item Value) error {
		pair, err := th.unpack(item, 2)
		if err != nil {
			return err
		}
		return th.store(d, pair[0], pair[1])
	})
}
